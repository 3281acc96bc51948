package ignition

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/ignition/v2/config/v3_6_experimental"
	"github.com/vincent-petithory/dataurl"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Limits on a document, with the configs that it embeds.
const (
	maxConfigs = 32
	maxBytes   = 2 * pool.MaxPayload
	maxPath    = 4096
)

// newest is checked as the draft that it was released from.
const newest = "3.6.0"

var (
	legacyVersions = []string{"2.0.0", "2.1.0", "2.2.0", "2.3.0", "2.4.0"}
	versions       = []string{"3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0", newest}
)

// A document is a team's own config, known to be valid.
type document struct {
	field string
	// prefix leads from the user data to an embedded config, in messages.
	prefix   string
	tree     map[string]any
	outline  outline
	children []*document
}

// An outline is what a config can conflict with ours in. Both specifications share it.
type outline struct {
	Ignition struct {
		Version string `json:"version"`
		Config  struct {
			Append  []resource `json:"append"`
			Merge   []resource `json:"merge"`
			Replace resource   `json:"replace"`
		} `json:"config"`
		Proxy proxy `json:"proxy"`
	} `json:"ignition"`
	Storage struct {
		Files       []entry `json:"files"`
		Directories []entry `json:"directories"`
		Links       []entry `json:"links"`
	} `json:"storage"`
	Systemd struct {
		Units []struct {
			Name    string `json:"name"`
			Dropins []struct {
				Name string `json:"name"`
			} `json:"dropins"`
		} `json:"units"`
	} `json:"systemd"`
}

type entry struct {
	Path string `json:"path"`
}

func (d *document) legacy() bool { return slices.Contains(legacyVersions, d.outline.Ignition.Version) }

// A reader holds what is left of the limits. Its errors give places, never
// text, unless it knows that the document is no Secret.
type reader struct {
	pool.Origin

	configs, bytes, values int
}

func read(u pool.UserData) (*document, error) {
	r := reader{Origin: u.Origin, configs: maxConfigs, bytes: maxBytes, values: maxValues}
	d, err := r.read(u.Content, "")
	if err != nil {
		return nil, pool.Faults{pool.Invalid(u.Field, "is not a valid Ignition config: %v", err)}
	}
	return d, nil
}

func (r *reader) read(content []byte, prefix string) (*document, error) {
	r.configs--
	r.bytes -= len(content)
	if r.configs < 0 || r.bytes < 0 {
		return nil, fmt.Errorf("it may hold at most %d configs, of %d KiB in all", maxConfigs, maxBytes>>10)
	}

	d := &document{field: r.Field, prefix: prefix}
	if err := r.parse(d, content); err != nil {
		return nil, fmt.Errorf("%s%w", prefix, err)
	}

	key, included := "merge", d.outline.Ignition.Config.Merge
	if d.legacy() {
		key, included = "append", d.outline.Ignition.Config.Append
	}
	for i, source := range included {
		if !strings.HasPrefix(source.Source, "data:") {
			continue
		}
		where := fmt.Sprintf("%signition.config.%s[%d]: ", prefix, key, i)
		embedded, ok := unpack(source)
		if !ok {
			return nil, errors.New(where + "its data cannot be decoded")
		}
		child, err := r.read(embedded, where)
		if err != nil {
			return nil, err
		}
		d.children = append(d.children, child)
	}
	return d, nil
}

func (r *reader) parse(d *document, content []byte) (err error) {
	if d.tree, err = decodeObject(content, &r.values); err != nil {
		return err
	}
	if err := json.Unmarshal(content, &d.outline); err != nil {
		return wrongType(err, content)
	}
	storage := d.outline.Storage
	if slices.ContainsFunc(slices.Concat(storage.Files, storage.Directories, storage.Links), func(e entry) bool { return len(e.Path) > maxPath }) {
		return fmt.Errorf("a path under storage is longer than %d bytes", maxPath)
	}

	switch {
	case d.legacy():
		return nil
	case slices.Contains(versions, d.outline.Ignition.Version):
		return r.validate(d, content)
	}
	return fmt.Errorf("ignition.version must be from %s to %s, or from %s to %s", versions[0], versions[len(versions)-1],
		legacyVersions[0], legacyVersions[len(legacyVersions)-1])
}

func wrongType(err error, content []byte) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s has the wrong type", lineAt(content, e.Offset), e.Field)
	}
	return errors.New("it cannot be decoded")
}

var (
	newestVersion = regexp.MustCompile(`("version"\s*:\s*)"3\.6\.0"`)
	oemSource     = regexp.MustCompile(`("source"\s*:\s*)"oem:///?`)
)

// validate asks Ignition. A key that it does not know is only a warning there,
// but is refused here, since what it asks for would not happen.
func (r *reader) validate(d *document, content []byte) error {
	if d.outline.Ignition.Version == newest {
		content = newestVersion.ReplaceAll(content, []byte(`$1"3.6.0-experimental"`))
	}
	// Flatcar's Ignition also reads files from the image's OEM partition.
	_, report, err := v3_6_experimental.ParseCompatibleVersion(oemSource.ReplaceAll(content, []byte(`$1"http://oem/`)))

	var problems []string
	for _, e := range report.Entries {
		line, _ := e.Marker.Start()
		where := e.Context.String()
		key, unused := strings.CutPrefix(e.Message, "unused key ")
		switch {
		case unused && isEmpty(d.lookUp(e.Context.Path)):
		case unused:
			if where = e.Context.Pop().String(); r.Secret {
				key = "one of the keys"
			}
			problems = append(problems, fmt.Sprintf("line %d: version %s does not know %s in %s", line, d.outline.Ignition.Version, key, where))
		case e.Kind.IsFatal() && r.Secret:
			problems = append(problems, where+" is refused (ignition-validate says why)")
		case e.Kind.IsFatal():
			problems = append(problems, where+": "+e.Message)
		}
	}
	if len(problems) == 0 && err == nil {
		return nil
	}
	if len(problems) == 0 {
		return errors.New("run ignition-validate on it")
	}
	// Ignition's order is a map's, and a condition must not change between runs.
	slices.Sort(problems)
	return errors.New(strings.Join(problems[:min(len(problems), 5)], ", and "))
}

// unpack returns the content of a data URL, up to a byte past the limit.
func unpack(r resource) ([]byte, bool) {
	u, err := dataurl.DecodeString(r.Source)
	if err != nil {
		return nil, false
	}
	if r.Compression == "" {
		return u.Data, true
	}
	packed, err := gzip.NewReader(bytes.NewReader(u.Data))
	if err != nil {
		return nil, false
	}
	content, err := io.ReadAll(io.LimitReader(packed, maxBytes+1))
	return content, err == nil
}
