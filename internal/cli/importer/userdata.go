package importer

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
)

// A way carries a group's user data over. It is told why the one before would not do.
type way struct {
	family api.Family
	carry  func(d *draft, why error) error
}

// waysFor lists the ways from the most to the least like a pool that a person would write.
// The last never fails.
func waysFor(g *Group) []way {
	family := familyOf(g)
	if revision, ours := g.revision(); ours && revision.Payload != nil {
		return []way{{family, withoutPayload}}
	}
	ways := []way{{family, merged}, {family, whole}}
	if g.ownImage() {
		ways = append(ways, way{api.FamilyCustom, whole})
	}
	return ways
}

// familyOf knows an own AMI by how its user data joins the node.
func familyOf(g *Group) api.Family {
	if !g.ownImage() {
		return cmp.Or(ami.FamilyOf(string(g.EKS.AmiType)), ami.DefaultFamily)
	}
	text := g.UserData
	if doc, err := parts.Read(text); err == nil {
		text = nil
		for _, p := range doc.Parts {
			text = append(text, p.Body...)
		}
	}
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && has(`"ignition"`):
		return api.FamilyIgnition
	case has("<powershell>"):
		return api.FamilyWindows
	case isBottlerocket(g.UserData):
		return api.FamilyBottlerocket
	case has("node.eks.aws/"):
		return api.FamilyAL2023
	case !has(bootstrapScript):
		return api.FamilyCustom
	case strings.Contains(strings.ToLower(value(g.Image.Name)), "ubuntu") || has("snap.kubelet-eks"):
		return api.FamilyUbuntu
	}
	return api.FamilyAL2
}

// merged takes the join out of the user data, and leaves it to NodePool.
func merged(d *draft, _ error) error {
	rest, err := d.liftJoin(d.group.UserData)
	if err != nil {
		return err
	}
	d.setUserData(rest)
	return d.checkRendersAlike()
}

// liftJoin moves into the pool's fields what they can say, and returns the rest.
func (d *draft) liftJoin(userData []byte) ([]byte, error) {
	_, ours := d.group.revision()
	switch format := ami.TraitsOf(d.family).Format; {
	case len(bytes.TrimSpace(userData)) == 0:
		return nil, nil
	case format == ami.FormatCloudInit:
		return d.liftFromParts(userData)
	case format == ami.FormatBottlerocket:
		return d.liftFromSettings(userData)
	case format == ami.FormatOpaque:
		d.notef("userData", "joins the node in a way that is not known, so the image's family is Custom and it is kept whole")
	case ours:
		return nil, nil
	case d.group.ownImage():
		return nil, errors.New("the join is not taken out of this format")
	}
	return userData, nil
}

// whole keeps the user data byte for byte.
func whole(d *draft, why error) error {
	if d.setUserData(d.group.UserData); len(d.group.UserData) == 0 {
		return nil
	}
	if d.family != api.FamilyCustom {
		d.pool.Spec.UserData.Mode = api.ModeReplace
	}
	d.notef("userData", "is kept whole, so any join, label or taint in it stays as written, and the pool can have no node block: %v", why)
	return nil
}

func (d *draft) setUserData(content []byte) {
	if len(content) > 0 || d.pool.Spec.Node.Scripts != nil {
		d.notef("userData", "may hold secrets: read it before you commit it, and move any to a Secret with contentFrom")
	}
	notText := func(r rune) bool { return !unicode.IsPrint(r) && !strings.ContainsRune("\t\r\n", r) }
	switch {
	case len(content) == 0:
	case utf8.Valid(content) && !bytes.ContainsFunc(content, notText):
		d.pool.Spec.UserData.Content = new(string(content))
	default:
		d.binary = content
		d.pool.Spec.UserData.ContentFrom = &api.ContentFrom{ConfigMapKeyRef: &api.KeyRef{Name: d.configMapName(), Key: userDataKey}}
	}
}

// liftFromParts takes the join out of what cloud-init and nodeadm read.
func (d *draft) liftFromParts(userData []byte) ([]byte, error) {
	doc, err := parts.Read(userData)
	if err != nil {
		return nil, err
	}
	all := doc.Parts
	if _, ours := d.group.revision(); ours && len(all) > 0 && all[0].Type == parts.Boothook {
		all = all[1:] // NodePool writes this one anew.
	}
	var kept []parts.Part
	lifted, joined := len(all) < len(doc.Parts), false
	for i, p := range all {
		body := p.Body
		switch {
		case p.Type == parts.NodeConfig && d.family == api.FamilyAL2023:
			p.Body, err = d.liftFromNodeConfig(body)
			joined = true
		case p.Type == parts.Script && bytes.Contains(body, []byte(bootstrapScript)) && d.group.ownImage():
			if slices.ContainsFunc(all[i+1:], func(later parts.Part) bool { return later.Type == parts.Script }) {
				return nil, errors.New("a script follows the one that joins the node")
			}
			p.Body, err = d.liftFromScript(body)
			joined = true
		}
		if err != nil {
			return nil, err
		}
		if lifted = lifted || !bytes.Equal(body, p.Body); len(p.Body) > 0 {
			kept = append(kept, p)
		}
	}
	return d.rejoin(userData, kept, lifted, joined)
}

// rejoin writes the parts that are kept.
func (d *draft) rejoin(original []byte, kept []parts.Part, lifted, joined bool) ([]byte, error) {
	_, ours := d.group.revision()
	switch {
	case d.group.ownImage() && !joined && !ours:
		return nil, errors.New("the join is not in a NodeConfig or a script of its own")
	case !lifted:
		return original, nil
	case len(kept) == 0:
		return nil, nil
	case len(kept) > 1 && slices.ContainsFunc(kept, func(p parts.Part) bool { return p.Type == parts.Script && p.Filename != "" }):
		return nil, errors.New("its scripts run in the order of their file names")
	case len(kept) == 1 && kept[0].MergeType == "" && slices.Contains([]string{parts.Script, parts.NodeConfig}, kept[0].Type):
		return kept[0].Body, nil
	}
	return parts.Write(kept), nil
}
