"""A real IMAP server: its `imap` program on a pipe, or its daemon on a loopback port."""

import grp
import os
import pwd
import re
import socket
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from tests.driver import program, wait_until
from tests.mail.maildirs import Maildir

# What the versions spell differently.
STORAGE = {
    "2.3": "mail_location = maildir:{home}/Maildir",
    "2.4": """
        dovecot_config_version = 2.4.0
        dovecot_storage_version = 2.4.0
        mail_driver = maildir
        mail_home = {home}
        mail_path = {home}/Maildir
        import_environment {{
          USER = {user}
          HOME = {home}
        }}""",
}
COMPRESSION = {
    "2.3": "mail_plugins = zlib\nplugin {{\nzlib_save = {method}\n}}",
    "2.4": "mail_plugins {{\nmail_compress = yes\n}}\nmail_compress_write_method = {method}",
}
LOGIN = {
    "2.3": "passdb {\ndriver = static\nargs = password=test\n}",
    "2.4": "passdb static {\npassword = test\n}",
}
DAEMON = """
    protocols = imap
    listen = 127.0.0.1
    service anvil {{
      chroot =
    }}
    service imap-login {{
      chroot =
      inet_listener imap {{
        port = {port}
      }}
      inet_listener imaps {{
        port = 0
      }}
    }}"""


class Dovecot:
    def __init__(self, home):
        program("imap")
        self.version = subprocess.check_output([program("dovecot"), "--version"], text=True)[:3]
        if self.version not in STORAGE:
            pytest.skip("the settings here and in the guide are for Dovecot 2.3 and 2.4")
        self.home = home
        self.inbox = Maildir(home / "Maildir").create()
        self.user = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self.settings = f"""
            {STORAGE[self.version].format(home=home, user=self.user.pw_name)}
            base_dir = {home}/run
            state_dir = {home}/run
            log_path = /dev/stderr
            ssl = no
            stats_writer_socket_path =
            mail_uid = {self.user.pw_uid}
            mail_gid = {self.user.pw_gid}
            first_valid_uid = 1
            default_internal_user = {self.user.pw_name}
            default_login_user = {self.user.pw_name}
            default_internal_group = {grp.getgrgid(self.user.pw_gid).gr_name}
            namespace inbox {{
              inbox = yes
            }}
        """

    def compress_with(self, method):
        self.settings += "\n" + COMPRESSION[self.version].format(method=method)

    @contextmanager
    def listening(self):
        """Yields its port on 127.0.0.1, where anyone may log in with the password `test`."""
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        settings = [self.settings, LOGIN[self.version], DAEMON.format(port=port)]
        path = self.home / "daemon.conf"
        path.write_text("\n".join([*settings, f"log_path = {self.home}/log", ""]))

        def is_up():
            assert daemon.poll() is None, "Dovecot did not start"
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen([program("dovecot"), "-F", "-c", path]) as daemon:
            try:
                wait_until(is_up)
                yield port
            finally:
                daemon.terminate()

    def hand_over(self):
        """Dovecot will not read mail as root."""
        for path in [self.home, *self.home.rglob("*")]:
            os.chown(path, self.user.pw_uid, self.user.pw_gid)

    def run(self, *commands):
        (self.home / "dovecot.conf").write_text(self.settings + "\n")
        script = "".join(f"a {command}\r\n" for command in [*commands, "LOGOUT"])
        # Into a file, since at LOGOUT Dovecot drops what a full pipe has not yet taken.
        with tempfile.TemporaryFile("w+") as replies:
            result = subprocess.run(
                [program("imap"), "-c", self.home / "dovecot.conf"],
                input=script,
                env={"USER": self.user.pw_name, "HOME": str(self.home), "TZ": "UTC"},
                stdout=replies,
                stderr=subprocess.PIPE,
                text=True,
                timeout=60,
            )
            replies.seek(0)
            output = replies.read()
        assert not re.search("Error|Warning|Fatal", result.stderr), result.stderr
        assert output.count("\na OK") == len(commands) + 1, output
        return output

    def view(self, folder):
        """The flags and the arrival date of each message, in the order of their IDs."""
        fetch = "UID FETCH 1:* (FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[])"
        found = re.findall(
            r'(?s)FLAGS \(([^)]*)\) INTERNALDATE "(.*?)".*?Message-ID: (\S+)',
            self.run(f"SELECT {folder}", fetch),
        )
        return sorted((id, set(flags.split()) - {"\\Recent"}, date) for flags, date, id in found)
