package importer

import (
	"errors"
	"fmt"
	"math"

	"github.com/pelletier/go-toml/v2"
)

// A table is decoded TOML. It is untyped because Bottlerocket, not we, knows its settings.
type table = map[string]any

// registration is the settings that a pool has fields for.
type registration struct {
	Settings struct {
		Kubernetes struct {
			Labels  map[string]string `toml:"node-labels"`
			MaxPods int64             `toml:"max-pods"`
		} `toml:"kubernetes"`
	} `toml:"settings"`
}

func isBottlerocket(userData []byte) bool {
	var document table
	return toml.Unmarshal(userData, &document) == nil && document["settings"] != nil
}

// liftFromSettings takes the join out of Bottlerocket's settings, and returns the rest.
func (d *draft) liftFromSettings(userData []byte) ([]byte, error) {
	var document table
	var known registration
	if err := errors.Join(toml.Unmarshal(userData, &document), toml.Unmarshal(userData, &known)); err != nil {
		return nil, fmt.Errorf("its TOML cannot be read: %w", err)
	}
	settings, _ := document["settings"].(table)
	kubernetes, _ := settings["kubernetes"].(table)
	before := len(kubernetes)

	labels := known.Settings.Kubernetes.Labels
	for _, key := range sortedKeys(labels) {
		d.addLabel(key, labels[key])
	}
	taints, _ := kubernetes["node-taints"].(table)
	for _, key := range sortedKeys(taints) {
		effects, several := taints[key].([]any)
		if !several {
			effects = []any{taints[key]}
		}
		for _, effect := range effects {
			d.addTaint(parseTaint(fmt.Sprintf("%s=%v", key, effect)))
		}
	}
	d.pool.Spec.MaxPods = int32(max(0, min(known.Settings.Kubernetes.MaxPods, math.MaxInt32)))
	for _, key := range []string{"cluster-name", "api-server", "cluster-certificate", "node-labels", "node-taints", "max-pods"} {
		delete(kubernetes, key)
	}
	if dns, _ := kubernetes["cluster-dns-ip"].(string); dns == d.clusterDNS() {
		delete(kubernetes, "cluster-dns-ip")
	}

	if len(kubernetes) == before {
		return userData, nil // with its comments
	}
	if len(kubernetes) == 0 {
		delete(settings, "kubernetes")
	}
	if len(settings) == 0 && len(document) == 1 {
		return nil, nil
	}
	return toml.Marshal(document)
}
