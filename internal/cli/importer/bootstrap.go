package importer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const (
	bootstrapScript = "/etc/eks/bootstrap.sh"
	// kubeletMaxPods is what kubelet takes if bootstrap.sh tells it nothing.
	kubeletMaxPods = 110
)

// A prelude is what a script does before it joins the node.
type prelude struct {
	// variables are those whose values are certain, as NAME=VALUE.
	variables []string
	// settings is the text of the statements that only set those, or the shell's options.
	settings []byte
	// works is true if another statement does more, and leavesState if that may change the shell.
	works, leavesState bool
}

// liftFromScript takes the call of bootstrap.sh out of a script, and returns what came
// before it. What came after becomes a PostJoin script. It runs nothing, and gives up
// wherever only running the script would tell.
func (d *draft) liftFromScript(script []byte) ([]byte, error) {
	file, err := syntax.NewParser().Parse(bytes.NewReader(script), "")
	if err != nil {
		return nil, fmt.Errorf("its script cannot be read: %w", err)
	}
	at := slices.IndexFunc(file.Stmts, func(s *syntax.Stmt) bool { return bootstrapArguments(s) != nil })
	if at < 0 {
		return nil, errors.New("bootstrap.sh is not called by a plain command of its own")
	}
	call := file.Stmts[at]
	before, err := readPrelude(script, file.Stmts[:at])
	if err != nil {
		return nil, err
	}
	arguments, err := expand.Fields(before.config(), bootstrapArguments(call)...)
	if err != nil {
		return nil, errors.New("the arguments of bootstrap.sh are computed as the node boots")
	}
	if err := d.liftArguments(arguments); err != nil {
		return nil, err
	}

	if after := file.Stmts[at+1:]; len(after) > 0 {
		if before.leavesState {
			return nil, errors.New("what follows bootstrap.sh may depend on what came before it")
		}
		shebang, _, _ := bytes.Cut(script, []byte("\n"))
		content := slices.Concat(shebang, []byte("\n"), before.settings, script[after[0].Pos().Offset():])
		d.pool.Spec.Node.Scripts = []api.Script{{Name: "after-bootstrap", Phase: api.PhasePostJoin, Source: api.Source{Content: new(string(content))}}}
	}
	if !before.works {
		return nil, nil
	}
	return script[:call.Pos().Offset()], nil
}

// bootstrapArguments returns nil for any other statement than a call of bootstrap.sh.
func bootstrapArguments(s *syntax.Stmt) []*syntax.Word {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || s.Background || s.Negated || len(call.Assigns) > 0 {
		return nil
	}
	words := call.Args
	if len(words) > 0 && words[0].Lit() == "sudo" {
		words = words[1:]
	}
	if len(words) < 2 || words[0].Lit() != bootstrapScript {
		return nil
	}
	return words[1:]
}

// config expands words with the certain variables, and fails on anything else.
func (p *prelude) config() *expand.Config {
	return &expand.Config{
		Env: expand.ListEnviron(p.variables...), NoUnset: true,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported },
	}
}

func readPrelude(script []byte, statements []*syntax.Stmt) (*prelude, error) {
	p := &prelude{}
	for _, s := range statements {
		if p.takeSetting(s) {
			p.settings = append(append(p.settings, script[s.Pos().Offset():s.End().Offset()]...), '\n')
			continue
		}
		p.works = true
		for node := range syntax.Preorder(s) {
			if err := p.takeEffect(node); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// takeSetting reports whether a statement only sets the shell's options, or a variable to a certain value.
func (p *prelude) takeSetting(s *syntax.Stmt) bool {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || len(s.Redirs) > 0 {
		return false
	}
	if len(call.Args) > 0 || len(call.Assigns) != 1 {
		return len(call.Args) > 0 && call.Args[0].Lit() == "set"
	}
	a := call.Assigns[0]
	if a.Append || a.Array != nil || a.Index != nil {
		return false
	}
	text, err := expand.Literal(p.config(), a.Value)
	if err == nil {
		p.variables = append(p.variables, a.Name.Value+"="+text)
	}
	return err == nil
}

// takeEffect forgets the variables that a piece of a statement may change.
func (p *prelude) takeEffect(node syntax.Node) error {
	forget := func(name *syntax.Lit) {
		p.leavesState = true
		p.variables = slices.DeleteFunc(p.variables, func(v string) bool { return name != nil && strings.HasPrefix(v, name.Value+"=") })
	}
	switch node := node.(type) {
	case *syntax.DeclClause:
		return errors.New("it exports or declares variables, which bootstrap.sh may read")
	case *syntax.Assign:
		forget(node.Name)
	case *syntax.WordIter:
		forget(node.Name)
	case *syntax.FuncDecl:
		forget(nil)
	case *syntax.CallExpr:
		if len(node.Args) == 0 {
			return nil
		}
		switch command := node.Args[0].Lit(); command {
		case "source", ".", "eval", "read", "unset", "exit":
			return fmt.Errorf("it runs %s before bootstrap.sh, which may change the join", command)
		case "cd", "pushd", "exec", "trap", "umask":
			forget(nil)
		}
	}
	return nil
}

func (d *draft) liftArguments(arguments []string) error {
	spec := &d.pool.Spec
	imageMaxPods := true
	for ; len(arguments) > 0; arguments = arguments[1:] {
		option := arguments[0]
		if option == d.cluster.Name {
			continue
		}
		if arguments = arguments[1:]; len(arguments) == 0 || !strings.HasPrefix(option, "--") {
			return errors.New("bootstrap.sh is called for another cluster, or with an option that has no value")
		}
		var err error
		switch text := arguments[0]; {
		case slices.Contains([]string{"--apiserver-endpoint", "--b64-cluster-ca", "--ip-family", "--service-ipv4-cidr", "--service-ipv6-cidr"}, option):
		case option == "--container-runtime" && text == "containerd", option == "--dns-cluster-ip" && text == d.clusterDNS():
		case option == "--dns-cluster-ip":
			err = d.liftFlags("--cluster-dns=" + text)
		case option == "--kubelet-extra-args":
			err = d.liftFlags(text)
		case option == "--use-max-pods":
			imageMaxPods = text == "true"
		case option == "--local-disks" && text == "raid0":
			spec.InstanceStore = api.InstanceStoreRAID0
		case option == "--local-disks" && text == "mount":
			spec.InstanceStore = api.InstanceStoreMount
		default:
			err = fmt.Errorf("no field of a pool gives bootstrap.sh the option %s", option)
		}
		if err != nil {
			return err
		}
	}
	if !imageMaxPods && spec.MaxPods == 0 {
		spec.MaxPods = kubeletMaxPods
	}
	return nil
}
