// Package prose words the parts of messages that several packages need.
package prose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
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

// Nearest returns the choice that a word is most likely a slip for, or nothing.
func Nearest(word string, choices []string) string {
	best, least := "", min(3, max(2, len(word)/3))+1
	for _, choice := range choices {
		if len(word)-len(choice) >= least {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if distance < least && distance < len(choice) {
			best, least = choice, distance
		}
	}
	return best
}

// Suggest returns " (did you mean CHOICE?)", or nothing.
func Suggest(word string, choices []string) string {
	if meant := Nearest(word, choices); meant != "" {
		return " (did you mean " + meant + "?)"
	}
	return ""
}

// Visible writes each character that a terminal would act on, or hide, as its escape.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Clip returns at most about so many bytes of a text, all of them visible.
func Clip(text string, limit int) string {
	if text = Visible(text[:min(len(text), 2*limit)]); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}

// Messages joins some for a condition, which has to stay short.
func Messages(all []string) string {
	const most, longest = 8, 500
	var shown []string
	for _, message := range all[:min(len(all), most)] {
		shown = append(shown, Clip(message, longest))
	}
	if len(all) > most {
		shown = append(shown, fmt.Sprintf("and %d more, which nodepool validate lists", len(all)-most))
	}
	return strings.Join(shown, "; ")
}
