// Package boot tests rendered user data by booting it: systemd as PID 1, the real
// cloud-init, AWS CLI and nodeadm's parser, on Debian. kubelet, containerd and
// the images' join scripts are the stand-ins in testdata. Package join has the real
// ones, for fewer cases. Both need root.
package boot
