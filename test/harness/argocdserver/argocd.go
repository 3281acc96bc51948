// Package argocdserver runs a real Argo CD beside a local control plane, with a Git
// repository in a folder. One of its ports binds every address, so it needs the
// plane's network namespace.
package argocdserver

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// Namespace holds the Applications.
const Namespace = "argocd"

const (
	redis      = "127.0.0.1:6379"
	repoServer = "127.0.0.1:7081"
	apiServer  = "127.0.0.1:7080"
)

//go:embed objects.yaml
var objects string

// Tools are the programs that it needs.
var Tools = []string{"argocd", "redis-server", "git", "kubectl", "kustomize"}

// A Server is a running Argo CD.
type Server struct {
	*controlplane.Servers

	plane *controlplane.Plane
	tools map[string]string
}

// Start runs Argo CD, after patching its settings with some files.
func Start(ctx context.Context, plane *controlplane.Plane, patches ...string) (s *Server, err error) {
	s = &Server{plane: plane, tools: map[string]string{}}
	for _, name := range Tools {
		if s.tools[name], err = tool.Find(name); err != nil {
			return nil, err
		}
	}
	if s.Servers, err = controlplane.NewServers(nil); err != nil {
		return nil, err
	}
	// The project can be applied once its CRD is served.
	err = s.Await(ctx, func(ctx context.Context) error { return plane.Apply(ctx, objects) })
	for _, file := range patches {
		err = errors.Join(err, s.Kubectl(ctx, "-n", Namespace, "patch", "configmap", "argocd-cm", "--patch-file", file))
	}
	if err == nil {
		err = s.serve(ctx)
	}
	if err != nil {
		defer s.Stop()
		return nil, fmt.Errorf("%w\n%s", err, s.Tails())
	}
	return s, nil
}

func (s *Server) env() []string {
	path := filepath.Dir(s.tools["kustomize"]) + string(os.PathListSeparator) + filepath.Dir(s.tools["git"])
	return []string{"PATH=" + path, "HOME=" + s.Dir, "KUBECONFIG=" + s.plane.Kubeconfig()}
}

func (s *Server) serve(ctx context.Context) error {
	env := append(s.env(), "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "ARGOCD_ASK_PASS_SOCK="+filepath.Join(s.Dir, "askpass"))
	for _, name := range []string{"PLUGINSOCKFILEPATH", "APP_CONF_PATH", "TLS_DATA_PATH", "SSH_DATA_PATH"} {
		env = append(env, "ARGOCD_"+name+"="+s.Dir)
	}
	errs := s.Serve(s.tools["redis-server"], nil, "--bind", "127.0.0.1", "--save", "")
	inCluster := []string{"-n", Namespace, "--repo-server-plaintext"}
	for name, args := range map[string][]string{
		"repo-server": {"--redis", redis, "--address=127.0.0.1", "--port=7081", "--metrics-address=127.0.0.1", "--metrics-port=7084", "--disable-tls"},
		"application-controller": slices.Concat(inCluster, []string{
			"--redis", redis, "--repo-server", repoServer, "--commit-server=127.0.0.1:7086", "--metrics-port=7082",
		}),
		"applicationset-controller": slices.Concat(inCluster, []string{
			"--argocd-repo-server", repoServer, "--enable-progressive-syncs", "--enable-scm-providers=false",
			"--metrics-addr=127.0.0.1:7087", "--probe-addr=127.0.0.1:7088", "--webhook-addr=127.0.0.1:7089",
		}),
		"server": slices.Concat(inCluster, []string{
			"--redis", redis, "--repo-server", repoServer, "--address=127.0.0.1", "--port=7080", "--metrics-address=127.0.0.1", "--metrics-port=7083",
			"--dex-server=127.0.0.1:7556", "--insecure", "--disable-auth",
		}),
	} {
		// The one program is whichever server it is called.
		link := filepath.Join(s.Dir, "argocd-"+name)
		errs = errors.Join(errs, os.Symlink(s.tools["argocd"], link), s.Serve(link, env, append(args, "--logformat=text")...))
	}
	if errs != nil {
		return errs
	}
	return s.Await(ctx, func(ctx context.Context) error {
		_, err := s.Applications(ctx)
		return err
	})
}

func (s *Server) run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, s.tools[program], args...)
	cmd.Dir, cmd.Env = dir, s.env()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Kubectl runs that as the cluster's admin.
func (s *Server) Kubectl(ctx context.Context, args ...string) error {
	return s.run(ctx, s.Dir, "kubectl", args...)
}

// Run runs Argo CD's command line.
func (s *Server) Run(ctx context.Context, args ...string) error {
	return s.run(ctx, s.Dir, "argocd", append(args, "--server", apiServer, "--plaintext")...)
}

// Commit commits all that a folder holds, and has every Application look at it, as a webhook would.
func (s *Server) Commit(ctx context.Context, dir, message string) error {
	return errors.Join(
		s.run(ctx, dir, "git", "init", "--quiet"),
		s.run(ctx, dir, "git", "add", "--all"),
		s.run(ctx, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", message),
		s.Kubectl(ctx, "-n", Namespace, "annotate", "--overwrite", "--all", "applications", "argocd.argoproj.io/refresh=normal"),
	)
}

func get(ctx context.Context, path string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+apiServer+"/api/v1/"+path, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s: %s", path, resp.Status, body))
	}
	return json.Unmarshal(body, into)
}
