# Stands in for the image's bootstrap, and takes the same parameters.
[CmdletBinding()]
param([Parameter(Mandatory)][string]$EKSClusterName, [string]$APIServerEndpoint, [string]$Base64ClusterCA,
  [string]$ServiceCIDR, [string]$DNSClusterIP, [string]$KubeletExtraArgs)

if ($EKSClusterName -eq 'unreachable') { throw 'no such cluster' }
Record-Proxy
Record join $EKSClusterName $APIServerEndpoint $Base64ClusterCA $ServiceCIDR $DNSClusterIP $KubeletExtraArgs
