//! Which sockets commands can reach. Every listener is the test's own.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use yud::exec::{Command, Exit, Strength};

use crate::fixture::{Machine, everywhere, line};

/// `unix listen|connect PATH`, where `@` starts an abstract name. Bash has no Unix sockets.
const UNIX: &str = r#"
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
int main(int count, char **words) {
    struct sockaddr_un address = { AF_UNIX };
    socklen_t size = sizeof(sa_family_t) + strlen(strcpy(address.sun_path, words[2]));
    if (words[2][0] == '@') address.sun_path[0] = 0;
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    if (words[1][0] == 'c') return connect(end, (struct sockaddr *)&address, size) != 0;
    int failed = bind(end, (struct sockaddr *)&address, size) || listen(end, 1);
    dprintf(1, failed ? "refused\n" : "listening\n");
    return failed || accept(end, 0, 0) < 0;
}"#;

fn build_unix(machine: &Machine) {
    machine.put("home/work/unix.c", UNIX);
    machine.host("cc -o unix unix.c");
}

#[test]
fn the_host_s_network_must_be_asked_for() {
    everywhere(async |machine| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let inside = machine.open();
        let connect =
            inside.command(&format!(": > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port()));
        let (exit, output) = inside.finish(connect.clone()).await;
        assert_eq!(exit, Exit::Code(1));
        // Only a loopback that is up refuses a connection.
        assert_eq!(output.contains("Connection refused"), inside.has_namespaces().await, "{output}");
        assert_eq!(inside.finish(Command { network: true, ..connect }).await, (Exit::Code(0), String::new()));
    });
}

#[test]
fn the_host_s_unix_sockets_are_out_of_reach_even_with_its_network() {
    everywhere(async |machine| {
        build_unix(&machine);
        machine.host("mkdir $M/state");
        let name = machine.root.to_str().unwrap();
        let _by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let _by_path =
            ["state/socket", "home/socket"].map(|path| UnixListener::bind(machine.root.join(path)).unwrap());
        let inside = machine.open();
        for address in ["@$M", "$M/state/socket", "$M/home/socket"] {
            let script = format!("./unix connect {address}");
            machine.host(&script);
            for network in [false, true] {
                assert_eq!(
                    inside.finish(Command { network, ..inside.command(&script) }).await.0,
                    Exit::Code(1)
                );
            }
        }
    });
}

#[test]
fn one_command_reaches_the_unix_socket_of_another() {
    everywhere(async |machine| {
        build_unix(&machine);
        let inside = machine.open();
        let mut server = inside.start("./unix listen $TMPDIR/socket").await;
        if matches!(inside.sandbox.strength().await, Ok(Strength::Landlock { abi: ..9 })) {
            assert_eq!(line(&mut server).await, "refused");
        } else {
            assert_eq!(line(&mut server).await, "listening");
            inside.run("./unix connect $TMPDIR/socket").await;
            assert_eq!(server.handle.wait().await, Exit::Code(0));
        }
    });
}
