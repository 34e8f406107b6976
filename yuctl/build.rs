//! Links the client at a fixed address. Otherwise each waiting terminal holds its own relocated copy of 300 KiB of
//! tables. It parses nothing in C and listens to nobody; the daemon keeps its random address.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
