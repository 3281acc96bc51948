package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/guide"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// readerTools are what a reader has, beside nodepool.
var readerTools = []string{"kubectl", "aws"}

// patienceAfterAFault bounds each wait once a step has failed, since what follows may never come true.
const patienceAfterAFault = 30 * time.Second

// A page says what a guide's prose has the reader do between its blocks.
type page struct {
	// user is who reads it. The default is the cluster's admin.
	user string
	// exact says that its commands print all that it shows. Other pages show a fleet
	// that is not here, so only their tables' headings and their errors are compared.
	exact bool
	// placeholders are filled in before a command is typed.
	placeholders *strings.Replacer
	// before has what to do ahead of the first block that contains some words.
	before map[string]func(*reader)
	after  func(*reader)
}

// A reader sits in a folder, and types what the guides say.
type reader struct {
	*testing.T

	// failed reports whether any page has failed.
	failed func() bool

	stage       *stage.Stage
	web, canary stage.Pool
	dir, home   string
	env         []string
	// typed are the scripts so far.
	typed []string
	// instances are the canary's before the upgrade.
	instances []string
}

func newReader(t *testing.T, s *stage.Stage) *reader {
	t.Helper()
	r := &reader{T: t, failed: t.Failed, stage: s, web: s.Pool("team-a", "web"), canary: s.Pool("platform", "canary"), dir: t.TempDir(), home: t.TempDir()}
	for _, dir := range []string{"deploy", "examples"} {
		must(t, os.CopyFS(filepath.Join(r.dir, dir), os.DirFS(tool.File(t, dir))))
	}
	nodepool := buildCommandLine(t, r.home)
	must(t, os.Symlink(nodepool, filepath.Join(r.home, "kubectl-nodepool")))
	for _, name := range readerTools {
		must(t, os.Symlink(tool.Path(t, name), filepath.Join(r.home, name)))
	}
	credentials := filepath.Join(r.home, "credentials")
	must(t, os.WriteFile(credentials, []byte(awssim.Credentials), 0o600))
	stacks := httptest.NewServer(&cloudFormation{})
	t.Cleanup(stacks.Close)
	r.env = []string{
		"HOME=" + r.home, "PATH=" + r.home + string(os.PathListSeparator) + os.Getenv("PATH"),
		"AWS_SHARED_CREDENTIALS_FILE=" + credentials, "AWS_EC2_METADATA_DISABLED=true", "AWS_PAGER=",
		"AWS_ENDPOINT_URL=" + s.Endpoint(), "AWS_ENDPOINT_URL_CLOUDFORMATION=" + stacks.URL,
	}
	config, err := clientcmd.LoadFromFile(s.Kubeconfig())
	must(t, err)
	must(t, clientcmd.WriteToFile(*config, r.kubeconfig()))
	return r
}

func (r *reader) kubeconfig() string { return filepath.Join(r.home, ".kube", "config") }

func (r *reader) editKubeconfig(edit func(*clientcmdapi.Config)) {
	config, err := clientcmd.LoadFromFile(r.kubeconfig())
	must(r.T, err)
	edit(config)
	must(r.T, clientcmd.WriteToFile(*config, r.kubeconfig()))
}

// addWorkloadContext adds the context that the guides call WORKLOAD.
func (r *reader) addWorkloadContext() {
	const name = "WORKLOAD"
	file := filepath.Join(r.home, name)
	must(r.T, r.stage.Cluster.Expose(file))
	workload, err := clientcmd.LoadFromFile(file)
	must(r.T, err)
	r.editKubeconfig(func(config *clientcmdapi.Config) {
		current := workload.Contexts[workload.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = workload.Clusters[current.Cluster], workload.AuthInfos[current.AuthInfo]
		config.Clusters[name].Server = "https://" + controlplane.WorkloadAPIAddress
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	})
}

// follow goes through a page from top to bottom. It goes on after a fault, so that one run shows them all.
func (r *reader) follow(file string, p page) {
	blocks, err := guide.Read(tool.File(r, file))
	must(r.T, err)
	r.editKubeconfig(func(config *clientcmdapi.Config) { config.AuthInfos[config.CurrentContext].Impersonate = p.user })
	before := maps.Clone(p.before)
	for _, b := range blocks {
		for words, do := range before {
			if strings.Contains(b.Script+b.Text+strings.Join(b.Shown, "\n"), words) {
				delete(before, words)
				do(r)
			}
		}
		switch {
		case b.NotRun != "":
		case b.Continued:
			r.write(b.File, r.read(b.File)+b.Text)
		case b.File != "":
			r.write(b.File, b.Text)
		default:
			if err := r.enter(p, b); err != nil {
				r.Errorf("%s:%d:\n%s\n%v", file, b.Line, b.Script, err)
			}
		}
	}
	for words := range before {
		r.Errorf("%s has no block with %q", file, words)
	}
	if p.after != nil {
		p.after(r)
	}
}

// enter types a block. As the guides say, it does so again while a new kind is not served yet.
// So it does while the output differs from the page's, as a status may lag.
func (r *reader) enter(p page, b guide.Block) (failure error) {
	script := b.Script
	if p.placeholders != nil {
		script = p.placeholders.Replace(script)
	}
	r.typed = append(r.typed, script)
	wantError := slices.ContainsFunc(b.Shown, isError)
	err := r.await(func(ctx context.Context) error {
		out, err := r.shell(ctx, script)
		switch {
		case err != nil && unknownKind.MatchString(out):
			return errors.New(out)
		case ctx.Err() != nil:
			return fmt.Errorf("it has not ended:\n%s", out)
		case (err != nil) != wantError:
			failure = errors.Join(fmt.Errorf("want it to fail: %t", wantError), err)
			return nil
		}
		return printed(out, b.Shown, p.exact)
	})
	return errors.Join(failure, err)
}

func (r *reader) shell(ctx context.Context, script string) (string, error) {
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, time.Second
	// Ending bash alone would leave a kubectl that waits for an hour.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	r.Logf("%s $ %s\n%s", time.Now().Format(time.TimeOnly), script, out)
	return string(out), err
}

// do runs commands that the prose asks for.
func (r *reader) do(script string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), r.patience())
	defer cancel()
	if _, err := r.shell(ctx, script); err != nil {
		r.Errorf("%s: %v", script, err)
	}
}

var (
	heading     = regexp.MustCompile(`^[A-Z -]+$`)
	unknownKind = regexp.MustCompile(`no matches for kind|could not find the requested resource`)
	lineNumber  = regexp.MustCompile(`:\d+:`)
)

func isError(line string) bool { return strings.HasPrefix(line, "error: ") }

// printed is an error if the output lacks a line that the page shows.
func printed(out string, shown []string, exact bool) error {
	plain := func(line string) string {
		return lineNumber.ReplaceAllString(strings.Join(strings.Fields(line), " "), ":")
	}
	var lines []string
	for line := range strings.Lines(out) {
		lines = append(lines, plain(line))
	}
	for _, line := range shown {
		if (exact || heading.MatchString(line) || isError(line)) && !slices.Contains(lines, plain(line)) {
			return fmt.Errorf("want the line %q in:\n%s", line, out)
		}
	}
	return nil
}

func (r *reader) read(file string) string {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, file))
	must(r.T, err)
	return string(text)
}

func (r *reader) write(file, text string) {
	r.Helper()
	file = filepath.Join(r.dir, file)
	must(r.T, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)))
}

func (r *reader) patience() time.Duration {
	if r.failed() {
		return patienceAfterAFault
	}
	return stage.Patience
}

func (r *reader) await(check func(context.Context) error) error {
	return r.stage.Eventually(r.Context(), r.patience(), check)
}

func (r *reader) eventually(check func(context.Context) error) {
	r.Helper()
	if err := r.await(check); err != nil {
		r.Error(err)
	}
}

func (r *reader) awaitSettled(p stage.Pool) {
	r.Helper()
	r.eventually(func(ctx context.Context) error {
		_, err := p.Await(ctx, stage.Settled)
		return err
	})
}
