//! Writes the ABI's structs and constants in Rust, from cipherbed's own header.

use std::{env, error::Error, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=CIPHERBED_INCLUDE");
    let include = env::var("CIPHERBED_INCLUDE")
        .map_err(|_| "set CIPHERBED_INCLUDE to the folder that holds cipherbed/backend.h")?;
    bindgen::builder()
        .header(format!("{include}/cipherbed/backend.h"))
        .clang_arg(format!("-I{include}"))
        .allowlist_type("cb_.*")
        .allowlist_var("CB_.*")
        .derive_default(true)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .generate()?
        .write_to_file(Path::new(&env::var("OUT_DIR")?).join("abi.rs"))?;
    Ok(())
}
