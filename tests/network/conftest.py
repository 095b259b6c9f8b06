"""Networks that exist only in namespaces of their own. Nothing in them can reach the machine's."""

import os
import shutil
import subprocess

import pytest

RULES = """
table ip router {
    chain out { type nat hook postrouting priority srcnat; oifname "wan" masquerade; }
    chain across {
        type filter hook forward priority filter; policy drop;
        ct state established,related accept
        iifname "lan" oifname "wan" accept
    }
}
"""


class Networks:
    def __init__(self, hosts_file):
        self.made, self._hosts_file = [], hosts_file

    def space(self, name):
        return f"ppmars-net-{os.getpid()}-{name}"

    def prefix(self, name):
        """For a command there. `ip` gives it mounts of its own, so names resolve only there."""
        mount = 'mount --bind "$0" /etc/hosts && exec "$@"'
        return ["ip", "netns", "exec", self.space(name), "sh", "-c", mount, str(self._hosts_file)]

    def ip(self, name, *commands):
        batch = ["ip", "-n", self.space(name), "-batch", "-"]
        subprocess.run(batch, input="\n".join(commands), text=True, check=True)

    def add(self, name):
        subprocess.run(["ip", "netns", "add", self.space(name)], check=True)
        self.made.append(name)
        self.ip(name, "link set lo up")

    def switch(self, name):
        self.add(name)
        self.ip(name, "link add name lan up type bridge mcast_snooping 0")

    def plug(self, name, switch, address, *, gateway=None, isolated=False, device="eth0"):
        """Two who are `isolated` cannot reach each other, as on guest Wi-Fi."""
        if name not in self.made:
            self.add(name)
        self.ip(
            switch,
            f"link add to-{name} type veth peer name {device} netns {self.space(name)}",
            f"link set to-{name} master lan up",
            f"link set to-{name} type bridge_slave isolated {'on' if isolated else 'off'}",
        )
        route = [f"route add default via {gateway}"] if gateway else []
        self.ip(name, f"address add {address} dev {device}", f"link set {device} up", *route)

    def router(self, name, inside, switch, outside):
        """A switch whose hosts share one address on another, and take no calls from there."""
        if not shutil.which("nft"):
            pytest.skip("nftables is not installed")
        self.switch(name)
        self.ip(name, f"address add {inside} dev lan")
        self.plug(name, switch, outside, device="wan")
        script = "echo 1 > /proc/sys/net/ipv4/ip_forward && nft -f -"
        subprocess.run([*self.prefix(name), "sh", "-c", script], input=RULES, text=True, check=True)

    def name(self, name, host):
        with self._hosts_file.open("a") as file:
            print(host, name, file=file)


@pytest.fixture
def networks(tmp_path):
    (tmp_path / "hosts").write_text("127.0.0.1 localhost\n")
    networks = Networks(tmp_path / "hosts")
    try:
        try:
            networks.switch("world")
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("network namespaces are unavailable")
        yield networks
    finally:
        for name in networks.made:
            subprocess.run(["ip", "netns", "delete", networks.space(name)], check=True)
