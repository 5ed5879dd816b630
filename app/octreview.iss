; Inno Setup's recipe for the Windows installer. build.py defines Version and Built.
; It installs for one user, so that it needs no administrator. Uninstalling leaves the readers' work where it is.

[Setup]
AppName=octreview
AppVersion={#Version}
DefaultDirName={autopf}\octreview
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
DisableProgramGroupPage=yes
UninstallDisplayIcon={app}\octreview-window.exe
OutputDir={#Built}
OutputBaseFilename=octreview-{#Version}-setup

[InstallDelete]
; An earlier release's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Built}\octreview\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\octreview"; Filename: "{app}\octreview-window.exe"; AppUserModelID: "octreview"

[Run]
Filename: "{app}\octreview-window.exe"; Description: "Start octreview"; Flags: postinstall nowait skipifsilent
