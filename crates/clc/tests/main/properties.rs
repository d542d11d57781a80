//! No input panics: each gives valid IR or an error, as [`compile_with`] checks.

use crate::support::{compile_with, seeded};
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A valid program with most of the language in it. Its tokens are separated by spaces.
const PROGRAM: &str = "#define F( a , ... ) a ## 4 __VA_ARGS__ \n #if defined ( F ) && 1 \n
    typedef struct S { int a [ 2 ] ; union { half h ; float4 v ; } ; struct S * next ; } T ; \n #endif \n
    enum { A = 1LL , B } ; constant char name [ ] = \"text\" ; global T t = { { A } , . h = 1.0h } ;
    constant sampler_t s = CLK_FILTER_LINEAR ; global atomic_int n = 0 ; static T g ( T x ) { return x ; }
    kernel void k ( global int * p , T u , image2d_t i , bool * global * b ) { local uchar l [ B ] ;
    F( float , v ) = read_imagef ( i , s , ( int2 ) ( p [ 0 ] , 'c' ) ) ; event_t e = 0 ;
    for ( int j = sizeof ( T ) ; j -- && p != NULL ; ) switch ( l [ j ] ) { case B : continue ; default : goto end ; }
    v . xy += v . hi * ( { u = * p ? g ( u ) : ( T ) { 0 } ; u . h ; } ) ; v [ * p ] = - as_float ( ~ 1u << 2 ) ;
    do * p ++ = atomic_load ( & n ) , ( void ) fract ( v , & v ) ; while ( any ( ! v > 0 ? 1 : - 1 ) ) ;
    end : printf ( \"%s\" , name , convert_int4_sat ( v ) , to_global ( p ) - p ) ; }";

/// The pieces that directives and macro calls are made of.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n#define ", "\n#define F(", "\n#undef ", "\n#if ", "\n#elif ", "\n#else", "\n#endif", "\n#include ", "\n#line ",
    "\n#pragma ", "\n", " ", "F", "F(", "a", "\"h\"", "(", ")", ",", "#", "##", "...", "1", "/", "-", "defined", "unroll",
    "__VA_ARGS__", "__VA_OPT__", "__LINE__", "__has_include", "_Pragma",
];

fn tokens() -> Vec<&'static str> {
    PROGRAM.split(' ').filter(|token| !token.is_empty()).collect()
}

#[test]
fn the_program_that_is_damaged_is_valid() {
    let output = compile_with(PROGRAM.as_bytes(), "-cl-std=CL3.0", &[]);
    assert!(output.module.is_some(), "{}", output.log);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn damaged_programs(edits in prop::collection::vec((any::<Index>(), select(tokens()), 0..3), 1..3)) {
        let mut tokens = tokens();
        for (place, token, kind) in edits {
            let index = place.index(tokens.len());
            match kind {
                0 => tokens[index] = token,
                1 => tokens.insert(index, token),
                _ => drop(tokens.remove(index)),
            }
        }
        compile_with(tokens.join(" ").as_bytes(), "-cl-std=CL3.0", &[]);
    }

    #[test]
    fn any_directives(pieces in prop::collection::vec(select(PIECES), 0..24)) {
        compile_with(pieces.concat().as_bytes(), "", &[("h", "#define F(a, ...) a #a __VA_ARGS__")]);
    }

    #[test]
    fn any_bytes(source in prop::collection::vec(select(b"#\\\n\r\"'/*(){},.<>1xe+ \xff\xc3\0".to_vec()), 0..40)) {
        compile_with(&source, "", &[]);
    }

    #[test]
    fn any_options(text in "(-D|-I|-cl-std=|CL|[ \"\\\\=a1é])*") {
        if cruller_clc::Options::parse(&text).is_ok() {
            compile_with(b"constant int x = 1;", &text, &[]);
        }
    }
}
