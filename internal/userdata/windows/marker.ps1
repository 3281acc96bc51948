# Writes the line that package marker reads to the serial port, which is the
# instance's console. An error's own text may hold a Secret, so it only picks the step.
& {
  param($reason, $trace)
  # The payload has written its own line.
  if ($reason -like 'nodepool: *') { return }
  $step, $status = 'setup', 1
  if ($trace -like '*EKSBootstrap.ps1*') { $step = 'script/bootstrap' }
  elseif ($reason -match '[\\/](?:\d+-)?([a-z0-9-]+)\.ps1 failed with status (-?\d+)$') { $step, $status = "script/$($Matches[1])", $Matches[2] }
  elseif ($reason -like 'cannot fetch *') { $step = 'download' }
  elseif ($reason -like '* has the wrong checksum') { $step = 'checksum' }
  elseif ($reason -eq 'the payload failed') { $step = 'script/user-data' }
  try { cmd.exe /c "(echo.&echo nodepool: step $step ended with status $status.)>COM1" } catch { }
} $_.Exception.Message $_.ScriptStackTrace
