//! The checker reports each planted bug at its line, and nothing else.

use crate::{cruller, repository};

/// A line of the file that ends in `// bug: TEXT` must be where a report with that text points.
fn check(name: &str) -> String {
    let folder = repository().join("crates/cli/tests/bugs");
    let source = std::fs::read_to_string(folder.join(name)).unwrap();
    let planted = (1..).zip(source.lines()).filter_map(|(number, line)| {
        Some((format!("{name}:{number}:"), line.split_once("// bug: ")?.1))
    });
    let planted: Vec<_> = planted.collect();
    let outcome = cruller(&folder, &["test", "--check", name], &[]);
    outcome.expect((!planted.is_empty()).into(), &[]);
    let reports = outcome.text.split("cruller check: ").skip(1);
    let mut reports: Vec<_> =
        reports.filter(|report| !report.contains("repeats not shown")).collect();
    for (place, text) in planted {
        let index = reports.iter().position(|report| {
            let mut lines = report.lines();
            lines.next().unwrap().contains(text) && lines.next().unwrap().contains(&place)
        });
        reports.remove(index.unwrap_or_else(|| panic!("no `{text}` at {place}\n{}", outcome.text)));
    }
    assert!(reports.is_empty(), "reports of no planted bug:\n{}", reports.concat());
    outcome.text
}

#[test]
fn bounds() {
    let text = check("bounds.cl");
    for part in
        ["in `next`, by work-item (7, 0, 0)", "return data[i + 1];", "called from `past_global`"]
    {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[test]
fn ordering() {
    assert!(check("ordering.cl").contains("in `no_barrier`, written by work-item (0, 0, 0)"));
}

#[test]
fn values() {
    assert!(check("values.cl").contains("FAIL test 5\n          the checker found a bug"));
}

#[test]
fn rules_of_the_language() {
    assert!(check("language.cl").contains("in another turn, reached by work-item"));
}

#[test]
fn sound_kernels_raise_no_report() {
    check("none.cl");
    cruller(&repository(), &["test", "--check", "examples", "tests/kernels/builtins"], &[])
        .expect(0, &[]);
}

#[test]
fn stores_of_one_value_race_on_request() {
    let arguments = ["test", "--check", "--strict-races", "crates/cli/tests/bugs/none.cl"];
    cruller(&repository(), &arguments, &[]).expect(1, &["data race", "in `same_value`"]);
}
