package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// A File is the bytes of one file, or the reason why there are none.
type File struct {
	Name string
	Data []byte
	Err  error
}

// Load reads files, and the YAML and JSON files anywhere below folders, each
// once. Hidden entries of a folder, such as .git, are passed over.
func Load(paths []string, stdin io.Reader) []File {
	l := loader{seen: map[string]bool{}}
	for _, path := range paths {
		if path != Stdin {
			l.add(path, true)
		} else if l.first(Stdin) {
			data, err := io.ReadAll(stdin)
			l.keep("<stdin>", data, err)
		}
	}
	return l.files
}

type loader struct {
	files []File
	seen  map[string]bool
}

func (l *loader) add(path string, named bool) {
	info, err := os.Stat(path)
	isDir := err == nil && info.IsDir()
	if !named && !isDir && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		return
	}
	if !l.first(identity(path)) {
		return
	}
	if !isDir {
		data, err := os.ReadFile(path)
		l.keep(path, data, err)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		l.keep(path, nil, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			l.add(filepath.Join(path, entry.Name()), false)
		}
	}
}

func (l *loader) first(key string) bool {
	seen := l.seen[key]
	l.seen[key] = true
	return !seen
}

func (l *loader) keep(name string, data []byte, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The problem has the path already.
	}
	l.files = append(l.files, File{Name: name, Data: data, Err: err})
}

// identity is the same for all paths to one file, which also ends a loop of links.
func identity(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
