package controlplane

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	"github.com/google/go-containerregistry/pkg/registry"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane-contrib/nodepool/hack/packages"
)

// Version is the version to install where any will do. NextVersion is a newer one.
const (
	Version     = "v0.1.0"
	NextVersion = "v0.1.1"
)

// The registry and what it holds outlive every Plane of this process.
var (
	releases     sync.Map // the versions pushed
	openRegistry = sync.OnceValue(func() error {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", registryAddress)
		if err == nil {
			go func() { _ = http.Serve(l, registry.New(registry.Logger(log.New(io.Discard, "", 0)))) }()
		}
		return err
	})
)

// Install builds the checkout at a version and installs its Configuration, and
// deploy/rbac.yaml. It returns once a pool can be applied.
func (p *Plane) Install(ctx context.Context, version string) error {
	release, err := p.publish(ctx, version)
	if err != nil {
		return err
	}
	ref := release.Ref(packages.Configuration)
	p.progress("Running crossplane xpkg install configuration " + ref)
	if err := p.xpkg(ctx, "install", "configuration", ref, release.Name(packages.Configuration)); err != nil {
		return err
	}
	rbac, err := os.ReadFile(filepath.Join(release.Root, "deploy", "rbac.yaml"))
	if err != nil {
		return err
	}
	if err := p.Apply(ctx, string(rbac)); err != nil {
		return err
	}
	if err := p.awaitRelease(ctx, release); err != nil {
		return err
	}
	// The garbage collector looks for new kinds when it starts, and then only
	// every 30 seconds.
	return p.startControllerManager()
}

// Update builds the checkout at a version, and moves the three packages to it.
// Crossplane does not update a Configuration's dependencies by itself.
func (p *Plane) Update(ctx context.Context, version string) error {
	release, err := p.publish(ctx, version)
	if err != nil {
		return err
	}
	for _, kind := range []string{"provider", "function", "configuration"} {
		pkg := kind + "-nodepool"
		if err := p.xpkg(ctx, "update", kind, release.Ref(pkg), release.Name(pkg)); err != nil {
			return err
		}
	}
	return p.awaitRelease(ctx, release)
}

func (p *Plane) publish(ctx context.Context, version string) (packages.Release, error) {
	release := packages.Release{
		Root: p.tools["root"], Crossplane: p.tools["crossplane"], Out: filepath.Join(p.dir, "packages"),
		Registry: registryAddress + "/nodepool", Version: version, Archs: []string{runtime.GOARCH},
	}
	if _, ok := releases.Load(version); ok {
		return release, nil
	}
	p.progress("Building the three packages, and pushing them to a local registry")
	defer os.RemoveAll(release.Out)
	if err := openRegistry(); err != nil {
		return release, err
	}
	if err := release.Build(ctx); err != nil {
		return release, err
	}
	if err := release.Push(ctx); err != nil {
		return release, err
	}
	releases.Store(version, true)
	return release, nil
}

func (p *Plane) xpkg(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, p.tools["crossplane"], append([]string{"xpkg"}, args...)...)
	cmd.Env = []string{"HOME=" + p.state, "KUBECONFIG=" + p.Kubeconfig()}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func (p *Plane) awaitRelease(ctx context.Context, release packages.Release) error {
	p.version = release.Version
	return p.Eventually(ctx, startTimeout, func(ctx context.Context) error {
		for _, c := range []struct {
			pkg      string
			object   pkgv1.Package
			revision pkgv1.PackageRevision
		}{
			{packages.Configuration, &pkgv1.Configuration{}, &pkgv1.ConfigurationRevision{}},
			{packages.Provider, &pkgv1.Provider{}, &pkgv1.ProviderRevision{}},
			{packages.Function, &pkgv1.Function{}, &pkgv1.FunctionRevision{}},
		} {
			if err := p.Client.Get(ctx, client.ObjectKey{Name: release.Name(c.pkg)}, c.object); err != nil {
				return err
			}
			health := c.object.GetCondition(pkgv1.TypeHealthy)
			if health.Status != corev1.ConditionTrue || c.object.GetCurrentIdentifier() != release.Ref(c.pkg) {
				return fmt.Errorf("%s is not healthy: %s %s", release.Ref(c.pkg), health.Message, c.object.GetCondition(pkgv1.TypeInstalled).Message)
			}
			// For a moment, a package still reports the health of its last revision.
			if err := p.Client.Get(ctx, client.ObjectKey{Name: c.object.GetCurrentRevision()}, c.revision); err != nil {
				return err
			}
			if err := holds(c.revision.GetName(), c.revision.GetCondition(pkgv1.TypeRevisionHealthy)); err != nil {
				return err
			}
		}
		if err := p.kubelet.serves(release); err != nil {
			return err
		}
		// This lists every one of our kinds, so it fails until the XRDs are served.
		_, err := p.ResourceVersions(ctx)
		return err
	})
}

func holds(name string, c xpv2.Condition) error {
	if c.Status != corev1.ConditionTrue {
		return fmt.Errorf("%s is not %s: %s", name, c.Type, c.Message)
	}
	return nil
}
