//! Has LLVM keep track of where instructions come from.
//!
//! LLVM knows only of lines. The "line" that it is given is the number of a [`Loc`], counted from 1.

use cruller_ir::Loc;
use std::collections::HashMap;
use std::fmt::Write;

const HEADER: &str = r#"!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3, !4}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly, nameTableKind: None)
!1 = !DIFile(filename: "places", directory: "")
!2 = !DISubroutineType(types: !{})
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 7, !"Dwarf Version", i32 4}
"#;

#[derive(Default)]
pub struct Places {
    pub locs: Vec<Loc>,
    nodes: String,
    last_node: usize,
    /// The current function's node, and those of its places.
    function: usize,
    known: HashMap<Loc, usize>,
    /// The node for the instructions that are being written.
    pub current: usize,
}

impl Places {
    fn add(&mut self, node: std::fmt::Arguments) -> usize {
        self.last_node = self.last_node.max(4) + 1;
        let _ = writeln!(self.nodes, "!{} = {node}", self.last_node);
        self.last_node
    }

    /// Gives the node for a function that begins.
    pub fn enter_function(&mut self) -> usize {
        self.function = self.add(format_args!(
            "distinct !DISubprogram(file: !1, type: !2, spFlags: DISPFlagDefinition, unit: !0)"
        ));
        self.known.clear();
        self.move_to(Loc::default());
        self.function
    }

    pub fn move_to(&mut self, loc: Loc) {
        self.current = self.known.get(&loc).copied().unwrap_or_else(|| {
            self.locs.push(loc);
            let (line, scope) = (self.locs.len(), self.function);
            let node = self.add(format_args!("!DILocation(line: {line}, scope: !{scope})"));
            self.known.insert(loc, node);
            node
        });
    }

    pub fn metadata(&self) -> [&str; 2] {
        [HEADER, &self.nodes]
    }
}
