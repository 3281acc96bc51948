package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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
	release := p.release(version)
	if err := p.publish(ctx, release, buildAndPush); err != nil {
		return err
	}
	return p.install(ctx, release)
}

// Publish builds the checkout at a version and pushes it, for something else to install.
func (p *Plane) Publish(ctx context.Context, version string) error {
	p.version = version
	return p.publish(ctx, p.release(version), buildAndPush)
}

func (p *Plane) install(ctx context.Context, release packages.Release) error {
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
	p.version = release.Version
	if err := p.Eventually(ctx, startTimeout, p.Healthy); err != nil {
		return err
	}
	return p.RestartControllerManager()
}

// UpdateOrder is the documented order in which to update the packages. Crossplane
// does not update a Configuration's dependencies by itself.
var UpdateOrder = []string{packages.Provider, packages.Function, packages.Configuration}

// Update builds the checkout at a version, and moves the three packages to it.
func (p *Plane) Update(ctx context.Context, version string) error {
	for _, pkg := range UpdateOrder {
		if err := p.UpdatePackage(ctx, pkg, version); err != nil {
			return err
		}
	}
	return p.Eventually(ctx, startTimeout, p.Healthy)
}

// UpdatePackage builds the checkout at a version, moves one package to it, and
// waits until that one is healthy.
func (p *Plane) UpdatePackage(ctx context.Context, pkg, version string) error {
	release := p.release(version)
	if err := p.publish(ctx, release, buildAndPush); err != nil {
		return err
	}
	if err := p.xpkg(ctx, "update", strings.TrimSuffix(pkg, "-nodepool"), release.Ref(pkg), release.Name(pkg)); err != nil {
		return err
	}
	p.version = version
	return p.Eventually(ctx, startTimeout, func(ctx context.Context) error { return p.packageHealthy(ctx, release, pkg) })
}

// Packages names the packages that were last installed.
func (p *Plane) Packages() packages.Release {
	return p.release(p.version)
}

func (p *Plane) release(version string) packages.Release {
	return packages.Release{
		Root: p.tools["root"], Crossplane: p.tools["crossplane"], Out: filepath.Join(p.dir, "packages"),
		Registry: registryAddress + "/nodepool", Version: version, Archs: []string{runtime.GOARCH},
	}
}

// publish calls push, unless the registry has the version.
func (p *Plane) publish(ctx context.Context, release packages.Release, push func(context.Context, packages.Release) error) error {
	if _, ok := releases.Load(release.Version); ok {
		return nil
	}
	p.progress("Building the three packages, and pushing them to a local registry")
	if err := openRegistry(); err != nil {
		return err
	}
	if err := push(ctx, release); err != nil {
		return err
	}
	releases.Store(release.Version, true)
	return nil
}

func buildAndPush(ctx context.Context, release packages.Release) error {
	defer os.RemoveAll(release.Out)
	if err := release.Build(ctx); err != nil {
		return err
	}
	return release.Push(ctx)
}

func (p *Plane) xpkg(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, p.tools["crossplane"], append([]string{"xpkg"}, args...)...)
	cmd.Env = []string{"HOME=" + p.state, "KUBECONFIG=" + p.Kubeconfig()}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Healthy is an error until the three packages are healthy, and all of our kinds are served.
func (p *Plane) Healthy(ctx context.Context) error {
	for _, pkg := range UpdateOrder {
		if err := p.packageHealthy(ctx, p.Packages(), pkg); err != nil {
			return err
		}
	}
	// This lists every one of our kinds.
	_, err := p.ResourceVersions(ctx)
	return err
}

func (p *Plane) packageHealthy(ctx context.Context, release packages.Release, pkg string) error {
	c := map[string]struct {
		object   pkgv1.Package
		revision pkgv1.PackageRevision
	}{
		packages.Configuration: {&pkgv1.Configuration{}, &pkgv1.ConfigurationRevision{}},
		packages.Provider:      {&pkgv1.Provider{}, &pkgv1.ProviderRevision{}},
		packages.Function:      {&pkgv1.Function{}, &pkgv1.FunctionRevision{}},
	}[pkg]
	if err := p.Client.Get(ctx, client.ObjectKey{Name: release.Name(pkg)}, c.object); err != nil {
		return err
	}
	health := c.object.GetCondition(pkgv1.TypeHealthy)
	if health.Status != corev1.ConditionTrue || c.object.GetCurrentIdentifier() != release.Ref(pkg) {
		return fmt.Errorf("%s is not healthy: %s %s", release.Ref(pkg), health.Message, c.object.GetCondition(pkgv1.TypeInstalled).Message)
	}
	// For a moment, a package still reports the health of its last revision.
	if err := p.Client.Get(ctx, client.ObjectKey{Name: c.object.GetCurrentRevision()}, c.revision); err != nil {
		return err
	}
	if c.object.GetDeletionTimestamp() != nil || c.revision.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is being deleted", c.revision.GetName())
	}
	return errors.Join(holds(c.revision.GetName(), c.revision.GetCondition(pkgv1.TypeRevisionHealthy)), p.kubelet.serves(release, pkg))
}

func holds(name string, c xpv2.Condition) error {
	if c.Status != corev1.ConditionTrue {
		return fmt.Errorf("%s is not %s: %s", name, c.Type, c.Message)
	}
	return nil
}
