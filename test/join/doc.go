// Package join tests that rendered user data gives a Node. A machine boots under systemd
// with the real cloud-init or Ignition, nodeadm, containerd and kubelet, and signs in to a
// real API server. Instance metadata, EC2, S3 and STS are mocks on loopback. It needs root.
package join
