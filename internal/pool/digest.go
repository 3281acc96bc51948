package pool

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"maps"
	"slices"
	"strconv"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

// An input is one field of a revision.
//
// The digest is a stored format: if it changed for a pool that did not, that
// pool's nodes would roll. So an input writes nothing for its default, a new
// field gets a new code or a new name, and no code or name is ever changed.
type input struct {
	code  byte
	field string
	write func(*digester, *Resolved)
}

var inputs = []input{
	{imageCode, "image", digestImage},
	{'v', "volumes", digestVolumes},
	{'g', "securityGroups", func(d *digester, p *Resolved) { d.list("id", p.Machine.SecurityGroupIDs) }},
	{'m', "metadataOptions", func(d *digester, p *Resolved) {
		d.number("extraHops", p.Machine.Metadata.HopLimit-1)
		d.flag("allowV1", p.Machine.Metadata.AllowV1)
	}},
	{'r', "capacityReservation", func(d *digester, p *Resolved) {
		d.text("id", p.Machine.CapacityReservation.ID)
		d.text("group", p.Machine.CapacityReservation.ResourceGroupARN)
		d.text("preference", p.Machine.CapacityReservation.Preference)
	}},
	{'b', "instanceTypes", func(d *digester, p *Resolved) { d.text("block", p.Machine.CapacityBlockType) }},
	{'p', "placementGroup", func(d *digester, p *Resolved) { d.text("name", p.Machine.PlacementGroup) }},
	{'e', "efa", func(d *digester, p *Resolved) { d.number("interfaces", p.Machine.EFAInterfaces) }},
	{'k', "sshKeyName", func(d *digester, p *Resolved) { d.text("name", p.Machine.KeyName) }},
	{'d', "detailedMonitoring", func(d *digester, p *Resolved) { d.flag("enabled", p.Machine.DetailedMonitoring) }},
	{'t', "tags", func(d *digester, p *Resolved) { d.pairs(p.Target.Tags) }},
	{'l', "labels", func(d *digester, p *Resolved) { d.pairs(p.Boot.Labels) }},
	{'a', "taints", func(d *digester, p *Resolved) {
		for _, t := range p.Boot.Taints {
			d.list("taint", []string{t.Key, t.Value, t.Effect})
		}
	}},
	{'x', "maxPods", func(d *digester, p *Resolved) { d.number("pods", p.Boot.MaxPods) }},
	{'s', "instanceStore", func(d *digester, p *Resolved) { d.text("use", string(p.Boot.InstanceStore)) }},
	{clusterCode, "class.status.cluster", digestCluster},
	{'P', "node.proxy", digestProxy},
	{'C', "node.trustedCAs", func(d *digester, p *Resolved) {
		for _, ca := range p.Boot.TrustedCAs {
			d.text("name", ca.Name)
			d.bytes("pem", ca.PEM)
		}
	}},
	{'M', "node.registryMirrors", func(d *digester, p *Resolved) {
		for _, m := range p.Boot.RegistryMirrors {
			d.text("registry", m.Registry)
			d.list("endpoint", m.Endpoints)
		}
	}},
	{'K', "node.kubelet", func(d *digester, p *Resolved) {
		d.bytes("config", p.Boot.Kubelet.Config)
		d.list("flag", p.Boot.Kubelet.Flags)
	}},
	{'F', "node.files", digestFiles},
	{'U', "node.units", func(d *digester, p *Resolved) {
		for _, u := range p.Boot.Units {
			d.text("name", u.Name)
			d.bytes("content", u.Content)
		}
	}},
	{'S', "node.scripts", func(d *digester, p *Resolved) {
		for _, s := range p.Boot.Scripts {
			d.text("name", s.Name)
			d.flag("postJoin", s.Phase == api.PhasePostJoin)
			d.bytes("content", s.Content)
		}
	}},
	{'D', "userData", digestUserData},
	{'O', "userData.storage", func(d *digester, p *Resolved) {
		if p.Boot.Storage != api.StorageAuto {
			d.text("storage", string(p.Boot.Storage))
		}
	}},
	{'R', "rollout.restartedAt", func(d *digester, p *Resolved) { d.text("at", p.restartedAt) }},
}

// digest returns a pool's revision, and the fingerprint of its inputs.
func (r *resolver) digest(p *Resolved, source imageSource) (revision, fingerprint string) {
	whole := digester{hash: sha256.New()}
	whole.list("nodepool/v1", []string{p.Identity.Owner(), p.Identity.Storage.Bucket, p.Identity.Storage.Prefix})

	var notes []byte
	part := digester{hash: sha256.New()}
	for _, in := range inputs {
		if in.write(&part, p); part.written {
			sum := part.finish()
			whole.bytes(string(in.code), sum)
			notes = appendNote(notes, in.code, sum)
		}
	}
	return hex.EncodeToString(whole.finish())[:naming.RevisionLength], r.fingerprint(p, notes, source)
}

func digestImage(d *digester, p *Resolved) {
	d.text("id", p.Machine.ImageID)
	if p.Boot.Family != ami.DefaultFamily {
		d.text("family", string(p.Boot.Family))
	}
	if p.Boot.Variant != ami.DefaultVariant(p.Boot.Family) {
		d.text("variant", string(p.Boot.Variant))
	}
	d.flag("arm", p.Boot.Arch == ArchARM)
}

func digestVolumes(d *digester, p *Resolved) {
	for i, disk := range p.Machine.Disks {
		device := disk.DeviceName + " "
		if i == 0 {
			device = "root " // Its name follows from the image.
		}
		d.number(device+"size", disk.SizeGiB)
		if disk.Type != defaultVolumeType {
			d.text(device+"type", disk.Type)
		}
		d.number(device+"iops", disk.IOPS)
		d.number(device+"throughput", disk.Throughput)
		d.flag(device+"unencrypted", !disk.Encrypted)
		d.text(device+"key", disk.KMSKeyID)
	}
}

// digestCluster covers what a node cannot join without. The VPC's ranges only
// spare it a detour through the proxy, and are not worth a roll.
func digestCluster(d *digester, p *Resolved) {
	b := &p.Boot
	// nodeadm reads them before anything is fetched, so even under Replace a stub has them.
	inStub := b.SelfJoin && b.Traits().Nodeadm && b.Storage != api.StorageInline
	if b.RendersJoin() || inStub {
		d.text("endpoint", b.Cluster.Endpoint)
		d.text("ca", b.Cluster.CertificateAuthority)
		d.text("services", b.Cluster.ServiceCIDR)
	}
}

func digestProxy(d *digester, p *Resolved) {
	if proxy := p.Boot.Proxy; proxy != nil {
		d.text("http", proxy.HTTP)
		d.text("https", proxy.HTTPS)
		d.list("noProxy", proxy.NoProxy)
		// It decides whether the API server is reached through the proxy.
		d.flag("publicOnly", p.Boot.Cluster.PublicOnly)
	}
}

func digestFiles(d *digester, p *Resolved) {
	for _, f := range p.Boot.Files {
		d.text("path", f.Path)
		if f.Mode != defaultMode(false) {
			d.text("mode", strconv.FormatUint(uint64(f.Mode), 8))
		}
		d.bytes("content", f.Content)
	}
}

func digestUserData(d *digester, p *Resolved) {
	u := p.Boot.UserData
	d.flag("replace", u.Replace)
	d.flag("rotating", u.Rotating)
	if !u.Rotating {
		d.bytes("content", u.Content)
	}
}

// A digester hashes named values, and nothing at all for a zero value. Lengths
// keep one value from running into the next.
type digester struct {
	hash    hash.Hash
	written bool
}

func (d *digester) put(name string, value []byte) {
	head := binary.AppendUvarint(make([]byte, 0, 64), uint64(len(name)))
	head = binary.AppendUvarint(append(head, name...), uint64(len(value)))
	d.hash.Write(head)
	d.hash.Write(value)
	d.written = true
}

func (d *digester) bytes(name string, value []byte) {
	if len(value) > 0 {
		d.put(name, value)
	}
}

func (d *digester) text(name, value string) { d.bytes(name, []byte(value)) }

func (d *digester) number(name string, value int32) {
	if value != 0 {
		d.text(name, strconv.Itoa(int(value)))
	}
}

func (d *digester) flag(name string, value bool) {
	if value {
		d.put(name, nil)
	}
}

func (d *digester) list(name string, values []string) {
	for _, value := range values {
		d.put(name, []byte(value))
	}
}

func (d *digester) pairs(m map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		d.put(key, []byte(m[key]))
	}
}

// finish returns the sum, and starts afresh.
func (d *digester) finish() []byte {
	sum := d.hash.Sum(nil)
	d.hash.Reset()
	d.written = false
	return sum
}
