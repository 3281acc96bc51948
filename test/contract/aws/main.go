// Aws runs the contract suite in a real account, under the policy that nodepool setup prints.
// See docs/real-aws.md.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	awssdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/contract"
)

type flags struct {
	File string `arg:"" help:"A file with a NodePoolClass, for a cluster that is not in production."`

	Class        string        `help:"The class, if the file holds several." placeholder:"NAME"`
	InstanceType string        `default:"t3.medium" help:"The type of the nodes."`
	Settle       time.Duration `default:"30s" help:"The provider's --settle: how long AWS's reads may trail a write."`
	Yes          bool          `help:"Do not ask before creating anything."`
	Clean        string        `help:"Only delete what the run with this ID has left." placeholder:"ID"`
}

// A process is what the command has of its surroundings.
type process struct {
	in  io.Reader
	out io.Writer
	// http is nil but in tests.
	http awssdk.HTTPClient
	// interruptible returns a context that ends when the user asks to stop.
	interruptible func(context.Context) context.Context
}

func main() {
	var f flags
	kong.Parse(&f, kong.Name("go run ./test/contract/aws"), kong.Description("Check NodePool's assumptions about AWS in your own account."))
	// Ctrl-C also ends a reader of our output, and the clean-up must outlive that.
	signal.Ignore(syscall.SIGPIPE)
	if err := f.run(context.Background(), process{in: os.Stdin, out: os.Stdout, interruptible: untilSignal}); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// untilSignal lets a second signal kill the process.
func untilSignal(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx
}

func (f flags) run(ctx context.Context, p process) error {
	trial, err := f.trial(p.in)
	if err != nil {
		return err
	}
	account, err := signIn(ctx, trial, p.http)
	if err != nil {
		return err
	}
	if f.Clean != "" {
		return account.clean(ctx, p.out)
	}
	template, err := account.template()
	if err != nil {
		return err
	}
	printPlan(p.out, account, template)
	if !f.Yes && !agreed(p) {
		return errors.New("nothing was created: answer yes, or add --yes")
	}

	running := p.interruptible(ctx)
	fmt.Fprintf(p.out, "\nCreating the stack. If this process is killed, run it again with --clean %s.\n\n", trial.ID)
	if err = account.stack.create(running, template); err == nil {
		err = account.check(running, p.out)
	}
	return errors.Join(aws.Stable(err), account.clean(ctx, p.out))
}

var runID = regexp.MustCompile(`^[a-z2-7]{8}$`)

// trial has the class's cluster and network, with a bucket and a node role of its own.
func (f flags) trial(stdin io.Reader) (contract.Trial, error) {
	t := contract.Trial{ID: f.Clean, InstanceType: f.InstanceType, Settle: f.Settle}
	if t.ID == "" {
		t.ID = strings.ToLower(rand.Text()[:8])
	}
	set := manifest.Read(manifest.Load([]string{f.File}, stdin), "default")
	names, name := slices.Sorted(maps.Keys(set.Classes)), f.Class
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch {
	case !runID.MatchString(t.ID):
		return t, fmt.Errorf("--clean takes the eight characters that end the name of the stack %s-ID", contract.Namespace)
	case f.Settle <= 0:
		return t, errors.New("--settle must be above 0")
	case len(set.Faults) > 0:
		return t, fmt.Errorf("%s is not valid:\n%s", f.File, strings.TrimSpace(report.Findings(preview.Findings{Errors: set.Faults})))
	case len(names) == 0:
		return t, fmt.Errorf("there is no NodePoolClass in %s", f.File)
	case set.Classes[name] == nil:
		return t, fmt.Errorf("choose one of the classes %v with --class", names)
	}
	t.Class = contract.ClassLike(set.Classes[name])
	spec := &t.Class.Spec
	spec.NodeRoleARN, spec.Storage.Bucket, spec.Storage.BucketOwner = roleARN(t, "node"), stackName(t), ""
	if err := t.Validate(); err != nil {
		return t, fmt.Errorf("the class cannot have a pool of %s with EKS's AL2023 image:\n%w", t.InstanceType, err)
	}
	return t, nil
}

func agreed(p process) bool {
	fmt.Fprint(p.out, "\nGo on? Type yes: ")
	answer, _ := bufio.NewReader(p.in).ReadString('\n') // No answer is no.
	return strings.EqualFold(strings.TrimSpace(answer), "yes")
}
