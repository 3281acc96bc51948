package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// parse returns the documents that can be read, and a problem for each other.
func parse(f File) ([]*yaml.Node, []Problem) {
	if f.Err != nil {
		return nil, []Problem{{File: f.Name, Message: f.Err.Error()}}
	}
	text := toUTF8(f.Data)
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return nil, []Problem{{File: f.Name, Line: i + 1, Message: "is not UTF-8 or UTF-16: save the file as UTF-8"}}
		}
	}
	if documents, ok := parseJSON(text); ok {
		return documents, nil
	}
	return parseYAML(f.Name, text)
}

func toUTF8(data []byte) string {
	var from encoding.Encoding
	switch head := string(data[:min(len(data), 4)]) + "...."; {
	case head[2:4] == "\x00\x00":
		from = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head[:2] == "\x00\x00":
		from = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head[:2] == "\xff\xfe" || head[1] == 0:
		from = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case head[:2] == "\xfe\xff" || head[0] == 0:
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		from = encoding.Nop
	}
	if decoded, err := from.NewDecoder().Bytes(data); err == nil {
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files that were joined have a byte order mark each.
	return strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\n\ufeff", "\n")
}

var (
	documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)
	directive     = regexp.MustCompile(`(?m)^%YAML .*$`)
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
)

// parseYAML reads each document on its own, so that a broken one hides no other.
func parseYAML(file, text string) (documents []*yaml.Node, problems []Problem) {
	text = directive.ReplaceAllString(text, "")
	start, linesBefore := 0, 0
	for _, next := range append(documentStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		chunk := text[start:next[0]]
		for decoder := yaml.NewDecoder(strings.NewReader(chunk)); ; {
			var document yaml.Node
			if err := decoder.Decode(&document); err != nil {
				if !errors.Is(err, io.EOF) {
					problems = append(problems, syntaxProblem(file, chunk, linesBefore, err))
				}
				break
			}
			shift(&document, linesBefore)
			documents = append(documents, document.Content...)
		}
		start, linesBefore = next[0], linesBefore+strings.Count(chunk, "\n")
	}
	return documents, problems
}

func shift(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		shift(child, lines)
	}
}

func syntaxProblem(file, document string, linesBefore int, err error) Problem {
	line, cause := 1, "it cannot be parsed"
	if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
		number, _ := strconv.Atoi(match[1])
		line, cause = max(number, 1), match[2]
	}
	switch {
	case strings.Contains(cause, "anchor '"):
		// The parser quotes the name, which may be a password that starts with a star.
		cause = "a value in this document starts with * and names no anchor: put it in quotes"
	case strings.Contains(document, "\u00a0"):
		cause += ": the document has no-break spaces, which YAML takes for text"
	case strings.Contains("\n"+document, "\n```"):
		cause += ": remove the Markdown fence"
	case strings.Contains(cause, "cannot start any token"):
		cause += ": indent with spaces, not tabs, and quote a value that starts with @, ` or %"
	}
	return Problem{File: file, Line: linesBefore + line, Message: "is not valid YAML or JSON: " + cause}
}

// parseJSON is needed because YAML lacks some of JSON's escapes, and takes no
// run of values such as jq prints.
func parseJSON(text string) (documents []*yaml.Node, ok bool) {
	p := jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: []byte(text), line: 1}
	p.UseNumber()
	for p.More() {
		document, err := p.node(0)
		if err != nil || document.Kind == yaml.ScalarNode {
			return nil, false
		}
		documents = append(documents, document)
	}
	_, err := p.Token()
	return documents, errors.Is(err, io.EOF)
}

type jsonParser struct {
	*json.Decoder

	text   []byte
	offset int64
	line   int
}

func (p *jsonParser) node(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errors.New("too deep")
	}
	token, err := p.Token()
	if err != nil {
		return nil, err
	}
	p.line += bytes.Count(p.text[p.offset:p.InputOffset()], []byte("\n"))
	p.offset = p.InputOffset()

	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.MappingNode
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for p.More() {
			child, err := p.node(depth + 1)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		_, err = p.Token()
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	case nil:
		n.Value = "null"
	default:
		n.Value = fmt.Sprint(token)
	}
	return n, err
}
