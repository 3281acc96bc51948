package controlplane

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
)

// runContainer starts a pod's program. Its Secrets are folders elsewhere, so
// variables that name a mount path are pointed at those.
func (p *Plane) runContainer(ctx context.Context, role string, place *pod, pod *corev1.PodTemplateSpec) (*process, error) {
	container := pod.Spec.Containers[0]
	mounts := map[string]string{}
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if volume.Name != mount.Name || volume.Secret == nil {
				continue
			}
			dir, err := p.mountSecret(ctx, volume.Secret.SecretName)
			if err != nil {
				return nil, err
			}
			mounts[mount.MountPath] = dir
		}
	}
	kubeconfig, err := p.serviceAccountEnv(ctx, pod.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	env := []string{kubeconfig}
	for _, v := range container.Env {
		if dir, ok := mounts[v.Value]; ok {
			v.Value = dir
		}
		if from := v.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
			v.Value = Namespace
		}
		env = append(env, v.Name+"="+v.Value)
	}
	env = append(env, "NODEPOOL_METRICS_ADDRESS="+place.metrics)
	if role == Provider {
		env = slices.Concat(env, []string{"NODEPOOL_HEALTH_ADDRESS=" + place.health}, p.options.ProviderEnv)
	} else {
		env = slices.Concat(env, p.options.FunctionEnv)
	}
	if role == Provider && p.options.ProviderProgram != "" {
		return p.spawn(role, p.options.ProviderProgram, env, container.Args...)
	}
	program, err := pullEntrypoint(ctx, container.Image, filepath.Join(p.dir, "images"))
	if err != nil {
		return nil, err
	}
	return p.spawn(role, program, env, container.Args...)
}

// pullEntrypoint extracts an image's program below dir, once, and returns its path.
func pullEntrypoint(ctx context.Context, image, dir string) (string, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, ref.Identifier(), path.Base(ref.Context().RepositoryStr()))
	if _, err := os.Stat(program); err == nil {
		return program, nil
	}
	img, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return "", err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return "", err
	}
	files := mutate.Extract(img)
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if err != nil {
			return "", fmt.Errorf("cannot find %q in %s: %w", config.Config.Entrypoint, image, err)
		}
		if !slices.Equal(config.Config.Entrypoint, []string{path.Join("/", header.Name)}) {
			continue
		}
		data, err := io.ReadAll(archive)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(program), 0o700)); err != nil {
			return "", err
		}
		return program, os.WriteFile(program, data, header.FileInfo().Mode())
	}
}
