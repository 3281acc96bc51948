// Package prose words the parts of messages that several packages need.
package prose

import (
	"fmt"
	"slices"
	"strings"
)

// maxNames keeps a message readable.
const maxNames = 3

// Some lists the first few of some names in order, and counts the rest.
func Some(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}
