# Node groups as a team has them before it moves to NodePool.

terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "endpoint" {}

provider "aws" {
  region                  = "eu-west-1"
  skip_metadata_api_check = true
  max_retries             = 1

  endpoints {
    autoscaling = var.endpoint
    ec2         = var.endpoint
    eks         = var.endpoint
    iam         = var.endpoint
    sts         = var.endpoint
  }
}

data "aws_eks_cluster" "prod" {
  name = "prod"
}

locals {
  cluster = data.aws_eks_cluster.prod
  role    = "arn:aws:iam::111122223333:role/prod-node"
  subnets = ["subnet-0a1b2c3d4e5f60001", "subnet-0a1b2c3d4e5f60002"]
}

# AL2023 with a template, as terraform-aws-modules/eks makes one.
resource "aws_launch_template" "web" {
  name_prefix            = "web-"
  update_default_version = true
  vpc_security_group_ids = [local.cluster.vpc_config[0].cluster_security_group_id, "sg-0aaaaaaaaaaaaaaa1"]

  user_data = base64encode(<<-MIME
    Content-Type: multipart/mixed; boundary="MIMEBOUNDARY"
    MIME-Version: 1.0

    --MIMEBOUNDARY
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      kubelet:
        config:
          shutdownGracePeriod: 30s

    --MIMEBOUNDARY--
  MIME
  )

  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_size = 80
      volume_type = "gp3"
      encrypted   = true
    }
  }
  block_device_mappings {
    device_name = "/dev/xvdf"
    ebs {
      volume_size = 200
      volume_type = "gp3"
      encrypted   = true
    }
  }
  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 2
  }
  monitoring {
    enabled = false
  }
  private_dns_name_options {
    enable_resource_name_dns_a_record = true
  }
  cpu_options {
    core_count       = 1
    threads_per_core = 1
  }
  dynamic "tag_specifications" {
    for_each = ["instance", "network-interface", "volume"]
    content {
      resource_type = tag_specifications.value
      tags          = { team = "shop" }
    }
  }
}

resource "aws_eks_node_group" "web" {
  cluster_name           = local.cluster.name
  node_group_name_prefix = "web-"
  node_role_arn          = local.role
  subnet_ids             = local.subnets
  ami_type               = "AL2023_x86_64_STANDARD"
  release_version        = "1.33.4-20261101"
  instance_types         = ["m6i.large"]
  labels                 = { workload = "shop" }
  tags                   = { team = "shop" }

  launch_template {
    id      = aws_launch_template.web.id
    version = aws_launch_template.web.default_version
  }
  scaling_config {
    min_size     = 1
    desired_size = 2
    max_size     = 6
  }
}

# Spot, without a template.
resource "aws_eks_node_group" "batch" {
  cluster_name    = local.cluster.name
  node_group_name = "Batch_Spot"
  node_role_arn   = local.role
  subnet_ids      = local.subnets
  capacity_type   = "SPOT"
  instance_types  = ["m6i.xlarge", "m5.xlarge", "m6a.xlarge", "m5a.xlarge"]
  disk_size       = 50

  scaling_config {
    min_size     = 0
    desired_size = 1
    max_size     = 20
  }
  update_config {
    max_unavailable_percentage = 33
  }
}

# GPUs, with a role and a subnet of their own.
resource "aws_eks_node_group" "gpu" {
  cluster_name    = local.cluster.name
  node_group_name = "gpu"
  node_role_arn   = "arn:aws:iam::111122223333:role/prod-gpu"
  subnet_ids      = [local.subnets[0]]
  ami_type        = "AL2023_x86_64_NVIDIA"
  instance_types  = ["g5.xlarge"]

  taint {
    key    = "nvidia.com/gpu"
    effect = "NO_SCHEDULE"
  }
  scaling_config {
    min_size     = 0
    desired_size = 0
    max_size     = 2
  }
}

resource "aws_launch_template" "system" {
  name      = "system"
  user_data = base64encode("[settings.kernel]\nlockdown = \"integrity\"\n")

  block_device_mappings {
    device_name = "/dev/xvdb"
    ebs {
      volume_size = 40
      encrypted   = true
    }
  }
}

resource "aws_eks_node_group" "system" {
  cluster_name    = local.cluster.name
  node_group_name = "system"
  node_role_arn   = local.role
  subnet_ids      = local.subnets
  ami_type        = "BOTTLEROCKET_ARM_64"
  instance_types  = ["m7g.large"]

  launch_template {
    name    = aws_launch_template.system.name
    version = aws_launch_template.system.latest_version
  }
  node_repair_config {
    enabled = true
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 3
  }
}

# An own AMI, whose user data joins the node.
resource "aws_launch_template" "golden" {
  name          = "golden"
  image_id      = "ami-0123456789abcdef1"
  instance_type = "c6i.large"

  user_data = base64encode(yamlencode({
    apiVersion = "node.eks.aws/v1alpha1"
    kind       = "NodeConfig"
    spec = {
      cluster = {
        name                 = local.cluster.name
        apiServerEndpoint    = local.cluster.endpoint
        certificateAuthority = local.cluster.certificate_authority[0].data
        cidr                 = local.cluster.kubernetes_network_config[0].service_ipv4_cidr
      }
      kubelet = { flags = ["--node-labels=image=golden", "--max-pods=40"] }
    }
  }))
}

resource "aws_eks_node_group" "golden" {
  cluster_name    = local.cluster.name
  node_group_name = "golden"
  node_role_arn   = local.role
  subnet_ids      = local.subnets

  launch_template {
    id      = aws_launch_template.golden.id
    version = aws_launch_template.golden.latest_version
  }
  scaling_config {
    min_size     = 1
    desired_size = 1
    max_size     = 2
  }
}
