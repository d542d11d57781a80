//! Spells a block as a function, to which what it mentions is passed.

use super::expression::word;
use super::statement::Printer;
use super::{LOCAL_ARRAYS, join, mentions, rename};
use crate::model::*;
use crate::parameter::Parameter;

/// The functions of a program, each after those that it calls.
pub struct Functions<'c> {
    pub case: &'c Case,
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
    pub fn call(
        &mut self,
        label: usize,
        attribute: Attribute,
        takes_ids: bool,
        body: &[Stmt],
    ) -> String {
        let (case, written) = (self.case, written(body));
        let is_written = |own: &Declaration| mentions(&written, &own.name);
        let returned = case.declarations.iter().find(|own| own.length == 1 && is_written(own));
        let exit = returned.map_or("return;".to_owned(), |own| format!("return {};", own.name));
        let mut text = Printer::print(self, (label, &exit), body);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for query in ids().filter(|_| takes_ids).map(|query| query.to_string()) {
            let name = query.to_lowercase().replace("get_", "").replace(['(', ')'], "");
            if text.contains(&query) {
                text = text.replace(&query, &name);
                parameters.push(format!("size_t {name}"));
                arguments.push(query);
            }
        }
        let arrays = LOCAL_ARRAYS.map(|array| ("local uint *".to_owned(), array.name));
        let passed = Parameter::ALL.map(|parameter| (case.type_of(parameter), parameter.name()));
        for (ty, name) in passed.into_iter().chain(arrays) {
            if mentions(&text, name) {
                parameters.push(format!("{ty} {name}"));
                arguments.push(name.to_owned());
            }
        }
        for own @ Declaration { name, type_name, .. } in &case.declarations {
            let is_returned = returned.is_some_and(|returned| returned.name == *name);
            if !mentions(&text, name) {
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
        let parameters = if parameters.is_empty() { "void".into() } else { join(parameters, ", ") };
        let result_type = returned.map_or("void", |own| &own.type_name);
        let name = self.define(attribute, result_type, &parameters, &format!("{text}    {exit}"));
        let result = returned.map_or(String::new(), |own| format!("{} = ", own.name));
        format!("{result}{name}({});", join(arguments, ", "))
    }

    /// Defines a function, unless it has been, and gives its name.
    pub fn define(
        &mut self,
        attribute: Attribute,
        result: &str,
        parameters: &str,
        body: &str,
    ) -> String {
        let head = match attribute {
            Attribute::None => result.to_owned(),
            _ => format!("__attribute__(({})) {result}", word(attribute)),
        };
        let definition = [head, format!("({parameters}) {{\n{body}\n}}\n")];
        let index = self.definitions.iter().position(|known| *known == definition);
        let index = index.unwrap_or_else(|| {
            self.definitions.push(definition);
            self.definitions.len() - 1
        });
        format!("f{index}")
    }
}

/// The queries that a caller can answer for a function. None is spelled as a part of a later one.
fn ids() -> impl Iterator<Item = Query> {
    use Query::*;
    let by_axis = [GlobalId, LocalId, GroupId, LocalSize, GlobalSize, GlobalOffset];
    let others = [GlobalLinearId, LocalLinearId, GroupLinearId, GroupItems, Items];
    by_axis.into_iter().flat_map(|query| (0..3).map(query)).chain(others)
}

/// The spellings of all that these statements write to.
fn written(body: &[Stmt]) -> String {
    let mut text = String::new();
    each_statement(&mut body.to_vec(), &mut |statement| {
        let places: &[Place] = match statement {
            Stmt::AssignEither(_, places, _) => places,
            Stmt::Loop(iteration) => std::slice::from_ref(&iteration.counter),
            Stmt::Relay(relay) => std::slice::from_ref(&relay.result),
            Stmt::Semaphore(semaphore) => std::slice::from_ref(&semaphore.result),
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
