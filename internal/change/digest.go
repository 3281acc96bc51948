package change

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool/resolved"
)

// releasedCodes is the order in which the first release digested its fields.
// Later codes follow by their value, so a row may stand anywhere in the table.
const releasedCodes = "ivgmrbpekdtlaxsJPCMKFUSDOR"

// inputs are the fields of a revision, in the order of its digest.
var inputs = inStoredOrder(strings.Split(releasedCodes, ""), func(f *Field) string { return f.code })

// Digest returns a pool's revision, and the fingerprint of its inputs.
//
// The digest is a stored format: if it changed for a pool that did not, that
// pool's nodes would roll. So a field writes nothing for its default, a new
// field gets a new code or a new name, and no code or name is ever changed.
func Digest(p *resolved.Pool) (revision, fingerprint string) {
	whole := digester{hash: sha256.New()}
	whole.list("nodepool/v1", []string{p.Identity.Owner(), p.Identity.Storage.Bucket, p.Identity.Storage.Prefix})

	var notes []note
	part := digester{hash: sha256.New()}
	for _, f := range inputs {
		if f.digest(&part, p); part.written {
			sum := part.finish()
			whole.bytes(f.code, sum)
			notes = append(notes, newNote(f.code, sum))
		}
	}
	notes = append(notes, textNote(classCode, classShare(p)))
	notes = append(notes, imageNotes(p.Sources.Image)...)
	return hex.EncodeToString(whole.finish())[:naming.RevisionLength], summary{notes, p.Sources.Image.Version}.String()
}

func digestImage(d *digester, p *resolved.Pool) {
	d.text("id", p.Machine.ImageID)
	if p.Boot.Family != ami.DefaultFamily {
		d.text("family", string(p.Boot.Family))
	}
	if p.Boot.Variant != ami.DefaultVariant(p.Boot.Family) {
		d.text("variant", string(p.Boot.Variant))
	}
	d.flag("arm", p.Boot.Arch == ami.ARM)
}

func digestVolumes(d *digester, p *resolved.Pool) {
	for i, disk := range p.Machine.Disks {
		device := disk.DeviceName + " "
		if i == 0 {
			device = "root " // Its name follows from the image.
		}
		d.number(device+"size", disk.SizeGiB)
		if disk.Type != resolved.DefaultVolumeType {
			d.text(device+"type", disk.Type)
		}
		d.number(device+"iops", disk.IOPS)
		d.number(device+"throughput", disk.Throughput)
		d.flag(device+"unencrypted", !disk.Encrypted)
		d.text(device+"key", disk.KMSKeyID)
		d.text(device+"snapshot", disk.SnapshotID)
	}
}

// digestCluster covers what a node cannot join without. The VPC's ranges only
// spare it a detour through the proxy, and are not worth a roll.
func digestCluster(d *digester, p *resolved.Pool) {
	d.text("endpoint", p.Pinned.Endpoint)
	d.text("ca", p.Pinned.CA)
	if p.Boot.NamesCluster() {
		d.text("services", p.Boot.Cluster.ServiceCIDR)
	}
}

func digestTags(d *digester, p *resolved.Pool) {
	launched, _ := naming.SplitTags(p.Target.Tags)
	d.pairs(Overlay(launched, p.Pinned.AutoscalerTags))
}

func digestEFA(d *digester, p *resolved.Pool) {
	d.number("interfaces", p.Machine.EFAInterfaces)
	d.flag("only", p.Machine.EFAOnly)
}

func digestCPU(d *digester, p *resolved.Pool) {
	d.number("cores", p.Machine.CPU.Cores)
	d.number("threads", p.Machine.CPU.ThreadsPerCore)
	d.text("credits", p.Machine.CPU.Credits)
}

func digestPublicAddress(d *digester, p *resolved.Pool) {
	if public := p.Machine.PublicAddress; public != nil {
		d.text("public", strconv.FormatBool(*public))
	}
}

func digestProxy(d *digester, p *resolved.Pool) {
	if proxy := p.Boot.Proxy; proxy != nil {
		d.text("http", proxy.HTTP)
		d.text("https", proxy.HTTPS)
		d.list("noProxy", proxy.NoProxy)
		// It decides whether the API server is reached through the proxy.
		d.flag("publicOnly", p.Boot.Cluster.PublicOnly)
	}
}

func digestFiles(d *digester, p *resolved.Pool) {
	for _, f := range p.Boot.Files {
		d.text("path", f.Path)
		if f.Mode != resolved.DefaultFileMode {
			d.text("mode", strconv.FormatUint(uint64(f.Mode), 8))
		}
		d.bytes("content", f.Content)
	}
}

func digestUserData(d *digester, p *resolved.Pool) {
	u := p.Boot.UserData
	d.flag("replace", u.Replace)
	d.flag("rotating", u.Rotating)
	if !u.Rotating {
		d.bytes("content", u.Content)
	}
}

func digestMetadata(d *digester, p *resolved.Pool) {
	d.number("extraHops", p.Machine.Metadata.HopLimit-1)
	d.flag("allowV1", p.Machine.Metadata.AllowV1)
}

func digestReservation(d *digester, p *resolved.Pool) {
	d.text("id", p.Machine.CapacityReservation.ID)
	d.text("group", p.Machine.CapacityReservation.ResourceGroupARN)
	d.text("preference", p.Machine.CapacityReservation.Preference)
}

func digestTaints(d *digester, p *resolved.Pool) {
	for _, t := range p.Boot.Taints {
		d.list("taint", []string{t.Key, t.Value, t.Effect})
	}
}

func digestTrustedCAs(d *digester, p *resolved.Pool) {
	for _, ca := range p.Boot.TrustedCAs {
		d.text("name", ca.Name)
		d.bytes("pem", ca.PEM)
	}
}

func digestMirrors(d *digester, p *resolved.Pool) {
	for _, m := range p.Boot.RegistryMirrors {
		d.text("registry", m.Registry)
		d.list("endpoint", m.Endpoints)
	}
}

func digestKubelet(d *digester, p *resolved.Pool) {
	d.bytes("config", p.Boot.Kubelet.Config)
	d.list("flag", p.Boot.Kubelet.Flags)
}

func digestUnits(d *digester, p *resolved.Pool) {
	for _, u := range p.Boot.Units {
		d.text("name", u.Name)
		d.bytes("content", u.Content)
	}
}

func digestScripts(d *digester, p *resolved.Pool) {
	for _, s := range p.Boot.Scripts {
		d.text("name", s.Name)
		d.flag("postJoin", s.Phase == api.PhasePostJoin)
		d.bytes("content", s.Content)
	}
}

func digestStorage(d *digester, p *resolved.Pool) {
	if p.Boot.Storage != api.StorageAuto {
		d.text("storage", string(p.Boot.Storage))
	}
}
