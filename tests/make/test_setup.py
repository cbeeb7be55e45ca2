"""mk/setup, with the real apt and dpkg on a system and a repository in a temporary folder."""

import hashlib
import os
import shutil
import subprocess

import pytest
from support.library import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")

UNIT = "lib/systemd/system/daemon.service"
RECORD = '#!/bin/sh\necho "postinst offline=$SYSTEMD_OFFLINE suspend=$NEEDRESTART_SUSPEND" >>$LOG\n'
SHOW = '#!/bin/sh\necho "$0 $*"; echo "$LD_LIBRARY_PATH"\n'

# Each is a name, a version, a line of its control file, and its files.
PACKAGES = [
    ("dpkg", 1, "", {}),
    ("plain", 1, "", {}),
    ("other", 1, "", {}),
    ("rival", 1, "Conflicts: plain", {}),
    ("daemon", 1, "", {UNIT: ""}),
    ("daemon", 2, "", {UNIT: ""}),
    ("old-daemon", 1, "", {"etc/init.d/old": ""}),
    ("session-daemon", 1, "", {"usr/lib/systemd/user/bus.socket": ""}),
    ("needs-daemon", 1, "Depends: daemon (>= 2)", {}),
    ("needs-old-daemon", 1, "Depends: old-daemon", {}),
    ("needs-session", 1, "Depends: session-daemon", {}),
    ("library", 1, "", {"DEBIAN/postinst": RECORD, "usr/lib/private/libprivate.so.1": ""}),
    ("nginx", 1, "Depends: daemon", {"usr/sbin/nginx": SHOW, "DEBIAN/postinst": RECORD}),
    ("yosys", 1, "Depends: library, daemon", {"usr/bin/yosys": SHOW}),
]
TOOLS = """apt-cache apt-config apt-get cat chmod cp dpkg dpkg-deb dpkg-query dpkg-split diff env
    find grep ldd ln mkdir mktemp paste rm sed sh sort tar true"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder, index = tmp_path_factory.mktemp("repository"), ""
    for name, version, relation, files in PACKAGES:
        tree = folder / f"{name}_{version}"
        fields = [f"Package: {name}", f"Version: {version}", "Architecture: all", relation]
        control = "\n".join(filter(None, [*fields, "Maintainer: a <a@b>", "Description: c"])) + "\n"
        shipped = [path for path in files if not path.startswith("DEBIAN")]
        sums = [f"{hashlib.md5(files[path].encode()).hexdigest()}  {path}\n" for path in shipped]
        lists = {
            "DEBIAN/md5sums": "".join(line for line in sums if " etc/" not in line),
            "DEBIAN/conffiles": "".join(f"/{path}\n" for path in shipped if path[:4] == "etc/"),
        }
        for path, text in {**files, **lists, "DEBIAN/control": control}.items():
            write(tree / path, text)
        (tree / "DEBIAN").chmod(0o755)
        subprocess.run(["dpkg-deb", "-Znone", "--build", tree], check=True, capture_output=True)
        archive = (folder / f"{tree.name}.deb").read_bytes()
        index += f"{control}Filename: {tree.name}.deb\nSize: {len(archive)}\n"
        index += f"SHA256: {hashlib.sha256(archive).hexdigest()}\n\n"
    (folder / "Packages").write_text(index)
    return folder


class System:
    """Its user is not root. `sudo` and `systemctl` only leave a line in the log."""

    def __init__(self, folder, repository):
        self.root, self.unpacked, self.bin = folder / "root", folder / "un packed", folder / "bin"
        self.repository, self.log = repository, folder / "log"
        for path in "lib/apt/lists/partial", "cache/apt/archives/partial", "log/apt":
            (self.root / "var" / path).mkdir(parents=True)
        write(self.root / "var/lib/dpkg/status", "")
        write(self.root / "etc/apt/sources.list", f"deb [trusted=yes] copy:{repository} ./\n")
        write(self.root / "etc/apt/preferences.d/none", "")
        self.dpkg = [f"--root={self.root}", "--log=/dev/null", "--force-not-root,bad-path"]
        self.dpkg.append("--force-script-chrootless")
        options = "".join(f'DPkg::Options:: "{option}";\n' for option in self.dpkg)
        write(folder / "apt.conf", f'Dir "{self.root}";\nAPT::Sandbox::User "root";\n{options}')
        write(self.bin / "id", "#!/bin/sh\necho 1000\n")
        write(self.bin / "sudo", '#!/bin/sh\necho sudo >>$LOG; exec "$@"\n')
        write(self.bin / "systemctl", "#!/bin/sh\necho systemctl >>$LOG\n")
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.env = {
            "PATH": str(self.bin),
            "SBIN": self.root / "usr/sbin",
            "LOG": self.log,
            "UNPACKED": self.unpacked,
            "APT_CONFIG": folder / "apt.conf",
            "DPKG_ADMINDIR": self.root / "var/lib/dpkg",
        }

    def output(self, *command):
        return subprocess.check_output(command, env=self.env, text=True, stderr=subprocess.STDOUT)

    def has_already(self, *archives):
        self.output("dpkg", *self.dpkg, "-i", *(self.repository / f"{a}.deb" for a in archives))

    def installed(self):
        return self.output("dpkg-query", "--show", "--showformat=${Package}_${Version} ").split()

    def setup(self, *arguments, **settings):
        """The exit status, what was said, and the different lines of the log."""
        self.log.write_text("")
        command = [ROOT / "mk/setup", *arguments]
        done = subprocess.run(command, env=self.env | settings, capture_output=True, text=True)
        return done.returncode, done.stderr, set(self.log.read_text().splitlines())


@pytest.fixture
def system(tmp_path, repository):
    return System(tmp_path, repository)


def test_only_what_is_missing_is_named_and_installed(system):
    system.has_already("plain_1")
    status, said, log = system.setup("apt", "plain", "other")
    assert (status, log) == (0, {"sudo"}) and "other" in said and "plain" not in said, said
    assert system.installed() == ["other_1", "plain_1"]
    assert system.setup("apt", "plain", "other") == (0, "", set())


def test_root_needs_no_sudo(system):
    write(system.bin / "id", "#!/bin/sh\necho 0\n")
    assert system.setup("apt", "plain")[::2] == (0, set())


@pytest.mark.parametrize(
    ("present", "wanted", "reason"),
    [
        ("plain_1", "absent", "no such package"),
        ("plain_1", "rival", "would remove another package"),
        ("plain_1", "needs-daemon", "the service in daemon"),
        ("daemon_1", "needs-daemon", "the service in daemon"),
        ("plain_1", "needs-old-daemon", "the service in old-daemon"),
        ("plain_1", "needs-session", "the service in session-daemon"),
    ],
)
def test_a_harmful_or_absent_package_costs_itself_and_one_sudo(system, present, wanted, reason):
    system.has_already(present)
    status, said, _ = system.setup("apt", wanted, "other")
    assert status == 1 and reason in said
    assert set(system.installed()) == {present, "other_1"}
    status, said, log = system.setup("apt", wanted, "other")
    assert (status, log) == (1, set()) and reason in said


def test_a_failed_download_is_tried_again(system):
    sources = system.root / "etc/apt/sources.list"
    text = sources.read_text()
    sources.write_text(text.replace("copy:", "copy:/absent"))
    assert system.setup("apt", "plain", "nginx")[0] == 1
    sources.write_text(text)
    assert system.setup("apt", "plain", "nginx")[0] == 0


def test_a_packages_scripts_cannot_restart_services(system):
    assert system.setup("apt", "library")[::2] == (0, {"sudo", "postinst offline=1 suspend=1"})


def test_a_server_that_the_user_has_is_left_alone(system):
    system.has_already("daemon_1", "nginx_1")
    write(system.bin / "haproxy", "")  # as if built from source
    assert system.setup("apt", "nginx", "haproxy") == (0, "", set())
    assert system.installed() == ["daemon_1", "nginx_1"]


def test_servers_are_unpacked_without_root_with_the_libraries_that_they_lack(system):
    status, said, log = system.setup("apt", "nginx", "yosys")
    assert (status, log, system.installed()) == (0, set(), []), said
    assert (system.unpacked / "bin/nginx").samefile(system.unpacked / "nginx/usr/sbin/nginx")
    call, libraries = system.output(system.unpacked / "bin/yosys", "-V").splitlines()
    assert call.endswith("/yosys/usr/bin/yosys -V")
    assert os.listdir(libraries) == ["libprivate.so.1"]
    assert system.setup("apt", "nginx", "yosys") == (0, "", set())


def test_the_switches_forbid_installing(system, tmp_path):
    status, said, log = system.setup("apt", "plain", "nginx", NO_APT="1")
    assert (status, log) == (1, set()) and "plain nginx" in said
    status, said, _ = system.setup("pip", tmp_path / "venv", "anything==1", NO_PIP="1")
    assert status == 1 and "anything==1" in said
    assert not (tmp_path / "venv").exists() and not system.unpacked.exists()
