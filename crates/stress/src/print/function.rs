//! Spells a block as a function, to which what it mentions is passed.

use super::statement::Printer;
use super::{join, rename, words};
use crate::model::*;

/// The functions of a program, each after those that it calls.
pub struct Functions<'c> {
    case: &'c Case,
    /// The text before and after each name.
    definitions: Vec<[String; 2]>,
}

impl<'c> Functions<'c> {
    pub fn new(case: &'c Case) -> Self {
        Functions { case, definitions: Vec::new() }
    }

    pub fn text(&self) -> String {
        let definitions = self.definitions.iter().enumerate();
        join(definitions.map(|(index, [head, rest])| format!("{head} f{index}{rest}")), "")
    }

    /// Defines a function, unless it has been, and gives a statement that calls it.
    ///
    /// A variable that is only read is passed by value. So is the first that is written, which is
    /// then returned. The others, and arrays, are passed by pointer.
    pub fn call(&mut self, label: usize, attribute: Option<&str>, body: &[Stmt]) -> String {
        let (case, written) = (self.case, written(body));
        let is_written = |own: &Declaration| words(&written).any(|word| word == own.name);
        let returned = case.declarations.iter().find(|own| own.length == 1 && is_written(own));
        let exit = returned.map_or("return;".to_owned(), |own| format!("return {};", own.name));
        let mut text = Printer::print(self, (label, &exit), body);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let arrays = ["shared", "tallies"].map(|name| ("local uint *".to_owned(), name));
        for (ty, name) in case.parameters().into_iter().chain(arrays) {
            if words(&text).any(|word| word == name) {
                parameters.push(format!("{ty} {name}"));
                arguments.push(name.to_owned());
            }
        }
        for own @ Declaration { name, type_name, .. } in &case.declarations {
            let is_returned = returned.is_some_and(|returned| returned.name == *name);
            if !words(&text).any(|word| word == name) {
                continue;
            } else if is_returned || own.length == 1 && !is_written(own) {
                parameters.push(format!("{type_name} {name}"));
                arguments.push(name.clone());
            } else {
                parameters.push(own.spelled(&format!("(*{name})")));
                arguments.push(format!("&{name}"));
                text = rename(&text, name, &format!("(*{name})"));
            }
        }
        let attribute = attribute.map_or(String::new(), |name| format!("__attribute__(({name})) "));
        let parameters = if parameters.is_empty() { "void".into() } else { join(parameters, ", ") };
        let definition = [
            attribute + returned.map_or("void", |own| &own.type_name),
            format!("({parameters}) {{\n{text}    {exit}\n}}\n"),
        ];
        let index = self.definitions.iter().position(|known| *known == definition);
        let index = index.unwrap_or_else(|| {
            self.definitions.push(definition);
            self.definitions.len() - 1
        });
        let result = returned.map_or(String::new(), |own| format!("{} = ", own.name));
        format!("{result}f{index}({});", join(arguments, ", "))
    }
}

/// The spellings of all that these statements write to.
fn written(body: &[Stmt]) -> String {
    let mut text = String::new();
    each_statement(&mut body.to_vec(), &mut |statement| {
        let places: &[Place] = match statement {
            Stmt::AssignEither(_, places, _) => places,
            Stmt::Loop(iteration) => std::slice::from_ref(&iteration.counter),
            Stmt::Assign(place, _)
            | Stmt::Copy(place, _)
            | Stmt::Fetch { old: place, .. }
            | Stmt::Together(place, ..) => std::slice::from_ref(place),
            _ => &[],
        };
        places.iter().for_each(|place| text += &format!("{} ", place.text));
    });
    text
}
