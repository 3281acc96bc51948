# Runs user data as the launch agent does, with stand-ins for what only Windows
# has. They record their calls, one JSON list to a line.
$null = New-PSDrive -Name C -PSProvider FileSystem -Root $env:DRIVE -Scope Global

function global:Record { Add-Content -LiteralPath $env:CALLS -Value (ConvertTo-Json -Compress @($args | ForEach-Object { "$_" })) }
function global:Start-Sleep { }
function global:icacls.exe { Record icacls ([IO.Path]::GetFileName($args[0])); $global:LASTEXITCODE = 0 }
function global:cmd.exe { Record cmd @args }
function global:Get-Service($Name) { @{ Status = $(if ($Name -eq 'containerd') { 'Stopped' } else { 'Running' }) } }
function global:Restart-Service($Name) { Record restart $Name }
function global:Set-ItemProperty($Path, $Name, $Type, $Value) { Record environment $Path.Split('\')[-1] @Value }
function global:New-ScheduledTaskAction($Execute, $Argument) { $Argument.Split('"')[1] }
function global:Register-ScheduledTask($Action) { $global:registered = $Action }
function global:Start-ScheduledTask { $global:started = $global:registered }

function global:Import-Certificate($FilePath, $CertStoreLocation) {
  Record trust $CertStoreLocation ([Security.Cryptography.X509Certificates.X509Certificate2]::new($FilePath).Subject)
}

function global:Record-Proxy {
  $proxy = [Net.WebRequest]::DefaultWebProxy
  if ($proxy -isnot [Net.WebProxy]) { return }
  $urls = 'http://169.254.169.254/latest', 'https://git.corp.example:8443', 'https://notcorp.example', 'https://s3.example/.corp.example'
  $direct = $urls | Where-Object { $proxy.IsBypassed($_) }
  Record proxy $proxy.Address $proxy.Credentials.UserName $proxy.Credentials.Password @direct
}

function global:Read-S3Object($BucketName, $Key, $File, $Region) {
  if (-not $global:credentialsReady) { $global:credentialsReady = $true; throw 'no credentials yet' }
  Record-Proxy
  Record fetch $Region "s3://$BucketName/$Key"
  Copy-Item -LiteralPath $env:OBJECT -Destination $File -ErrorAction Stop
}

# 5.1 has none of these operators.
$tokens = $errors = $null
foreach ($file in @($env:USER_DATA, $env:OBJECT) | Where-Object { Test-Path $_ }) {
  $null = [Management.Automation.Language.Parser]::ParseInput(((Get-Content -Raw $file) -replace '</?powershell>'), [ref]$tokens, [ref]$errors)
  $newer = $tokens | Where-Object Kind -In QuestionMark, QuestionQuestion, QuestionQuestionEquals, QuestionDot, QuestionLBracket, AndAnd, OrOr
  if ($errors -or $newer) { throw "not Windows PowerShell: $errors $newer" }
}

& $env:USER_DATA
if (-not $?) { exit 1 }
if ($global:started) { & $global:started }
