# Flatcar, or any image that Ignition provisions. Ignition fetches three programs by
# checksum, and the team's own unit joins the node, with the cluster's facts from
# /etc/nodepool/identity.env. Keep kubelet's version in step with your cluster. The
# config is a Secret, so it goes to S3 and the launch template holds only a stub.
apiVersion: v1
kind: Secret
metadata:
  name: flatcar-ignition
  namespace: team-a
stringData:
  config.ign: |
    {
      "ignition": {"version": "3.3.0"},
      "storage": {
        "files": [
          {
            "path": "/opt/bin/kubelet",
            "mode": 493,
            "contents": {
              "source": "https://dl.k8s.io/release/v1.33.3/bin/linux/amd64/kubelet",
              "verification": {"hash": "sha256-37f9093ed2b4669cccf5474718e43ec412833e1267c84b01e662df2c4e5d7aaa"}
            }
          },
          {
            "path": "/opt/bin/aws-iam-authenticator",
            "mode": 493,
            "contents": {
              "source": "https://github.com/kubernetes-sigs/aws-iam-authenticator/releases/download/v0.7.9/aws-iam-authenticator_0.7.9_linux_amd64",
              "verification": {"hash": "sha256-73799460fc3ec775f165ded68f50cd2d1f484c80b599380cc734d80b93a8f952"}
            }
          },
          {
            "path": "/opt/credential-providers/ecr-credential-provider",
            "mode": 493,
            "contents": {
              "source": "https://artifacts.k8s.io/binaries/cloud-provider-aws/v1.29.0/linux/amd64/ecr-credential-provider-linux-amd64",
              "verification": {"hash": "sha256-0d97641c8977fe775cb18f9e6f40acd99ef2570543b55e5c13dec320dcaa8ee3"}
            }
          },
          {"path": "/etc/agent/token", "mode": 384, "contents": {"source": "data:,example-token"}}
        ]
      },
      "systemd": {
        "units": [{"name": "locksmithd.service", "mask": true}]
      }
    }
---
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: flatcar
  namespace: team-a
spec:
  instanceTypes: [m6i.large]
  size: {min: 1, max: 3}
  image: {name: flatcar}
  labels: {os: flatcar}
  # As many as the VPC CNI has addresses for on this type.
  maxPods: 29
  userData:
    contentFrom:
      secretKeyRef: {name: flatcar-ignition, key: config.ign}
  node:
    files:
      - path: /etc/kubernetes/kubelet.yaml
        content: |
          apiVersion: kubelet.config.k8s.io/v1beta1
          kind: KubeletConfiguration
          authentication:
            x509: {clientCAFile: /etc/nodepool/cluster-ca.crt}
          cgroupDriver: systemd
          clusterDomain: cluster.local
          serverTLSBootstrap: true
          kubeReserved: {cpu: 70m, memory: 574Mi, ephemeral-storage: 1Gi}
          # /usr is read-only.
          volumePluginDir: /var/lib/kubelet/volume-plugins
      # The VPC CNI's and kube-proxy's images are in ECR.
      - path: /etc/kubernetes/credential-providers.yaml
        content: |
          apiVersion: kubelet.config.k8s.io/v1
          kind: CredentialProviderConfig
          providers:
            - name: ecr-credential-provider
              apiVersion: credentialprovider.kubelet.k8s.io/v1
              matchImages: ["*.dkr.ecr.*.amazonaws.com"]
              defaultCacheDuration: 12h
    scripts:
      - name: kubeconfig
        content: |
          #!/bin/bash
          set -euo pipefail
          cat >/etc/kubernetes/kubeconfig <<END
          apiVersion: v1
          kind: Config
          current-context: node
          contexts: [{name: node, context: {cluster: eks, user: node}}]
          clusters:
            - name: eks
              cluster: {server: "$NODEPOOL_API_ENDPOINT", certificate-authority: /etc/nodepool/cluster-ca.crt}
          users:
            - name: node
              user:
                exec:
                  apiVersion: client.authentication.k8s.io/v1beta1
                  command: /opt/bin/aws-iam-authenticator
                  args: [token, -i, "$NODEPOOL_CLUSTER", --region, "$NODEPOOL_REGION"]
          END
    units:
      # The Node's name must be the instance's private DNS name. The host name is that,
      # unless the VPC's DHCP options set a domain of your own.
      - name: kubelet.service
        content: |
          [Unit]
          Requires=containerd.service coreos-metadata.service
          After=containerd.service coreos-metadata.service

          [Service]
          EnvironmentFile=/etc/nodepool/identity.env
          EnvironmentFile=/run/metadata/flatcar
          ExecStart=/opt/bin/kubelet \
            --config=/etc/kubernetes/kubelet.yaml \
            --kubeconfig=/etc/kubernetes/kubeconfig \
            --cloud-provider=external \
            --image-credential-provider-config=/etc/kubernetes/credential-providers.yaml \
            --image-credential-provider-bin-dir=/opt/credential-providers \
            --hostname-override=${COREOS_EC2_HOSTNAME} \
            --node-ip=${COREOS_EC2_IPV4_LOCAL} \
            --provider-id=aws:///${COREOS_EC2_AVAILABILITY_ZONE}/${COREOS_EC2_INSTANCE_ID} \
            --max-pods=${NODEPOOL_MAX_PODS} \
            --cluster-dns=${NODEPOOL_DNS_ADDRESS} \
            --node-labels=${NODEPOOL_LABELS} \
            --register-with-taints=${NODEPOOL_TAINTS}
          Restart=always
          RestartSec=5

          [Install]
          WantedBy=multi-user.target
