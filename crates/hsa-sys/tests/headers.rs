//! Compiles our idea of the interface against ROCr's own headers.

use std::fmt::Write;
use std::process::{Command, Output};

use hsa_sys::{CONSTANTS, FUNCTIONS, LAYOUTS};

const PRELUDE: &str = "
#include <cstddef>
#include <type_traits>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
template <class R, class... A> constexpr size_t arity(R (*)(A...)) { return sizeof...(A); }
// The headers spell the top bit of a mask as `1 << 31`, which is negative.
template <class T> constexpr auto bits(T value) { return std::make_unsigned_t<decltype(+value)>(value); }
";

fn compile(claims: &[String]) -> Output {
    let mut source = PRELUDE.to_owned();
    for claim in claims {
        writeln!(source, "static_assert({claim}, \"{claim}\");").unwrap();
    }
    let file = tempfile::Builder::new().suffix(".cc").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    Command::new("g++-12")
        .arg("-fsyntax-only")
        .arg(file.path())
        .output()
        .expect("g++-12 is needed: run `cargo xtask test`")
}

#[test]
fn constants_layouts_and_functions_match_the_headers() {
    let mut claims = Vec::new();
    for (name, value) in CONSTANTS {
        claims.push(format!("bits({name}) == {value}"));
    }
    for (name, arguments) in FUNCTIONS {
        claims.push(format!("arity({name}) == {arguments}"));
    }
    for layout in LAYOUTS {
        let name = layout.name;
        claims.push(format!("sizeof({name}) == {}", layout.size));
        for (field, offset, size) in layout.fields {
            let field = field.trim_start_matches("r#");
            claims.push(format!("offsetof({name}, {field}) == {offset}"));
            claims.push(format!("sizeof({name}::{field}) == {size}"));
        }
    }
    let output = compile(&claims);
    assert!(
        output.status.success(),
        "if the headers are missing, run `cargo xtask test`\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
fn a_wrong_value_would_be_noticed() {
    let output = compile(&["bits(HSA_STATUS_SUCCESS) == 1".to_owned()]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("static assertion failed"));
}
