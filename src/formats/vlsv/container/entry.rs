//! An element of the footer, understood as an array.

use super::footer::Element;
use crate::vlsv::codes::{DATATYPE, FOOTER_NOT_XML, FOOTER_TOO_LONG, PARAMETER};
use crate::{
    ByteOrder, ByteRange, ElementType, Finding, FloatBits, Number, Remedy, Severity, text, volume,
};

/// The attributes that give an array's type and shape.
pub const SHAPE_KEYS: [&str; 4] = ["arraysize", "vectorsize", "datatype", "datasize"];
/// The size of the buffer into which libvlsv reads a name or a value.
const LIBVLSV_BUFFER: usize = 1024;

/// An array that the footer lists.
#[derive(Clone, Debug)]
pub struct Entry {
    pub element: Element,
    /// Its unique name: `/TAG/mesh/name`.
    pub path: String,
    pub rows: u64,
    /// Values per row.
    pub width: u64,
    /// Bytes per value.
    pub size: u64,
    /// Its type, if that is a kind of number.
    pub number: Option<Number>,
    /// Where it is read from, which differs from the element's offset if that is proven wrong.
    pub offset: u64,
    /// Whether its bytes cannot be taken for its values. A finding says why.
    pub lost: bool,
}

impl Entry {
    /// The array of an element, or the first shape attribute that is missing or not a number.
    pub fn new(element: &Element, order: ByteOrder) -> Result<Self, &'static str> {
        let integer = |key| element.integer(key).ok_or(key);
        let (rows, width, size) =
            (integer("arraysize")?, integer("vectorsize")?, integer("datasize")?);
        let number = match (&*element.attribute("datatype").ok_or("datatype")?.value, size) {
            ("int", 1 | 2 | 4 | 8) => Some(Number::signed(size as u8)),
            ("uint", 1 | 2 | 4 | 8) => Some(Number::unsigned(size as u8)),
            ("float", 4) => Some(Number::F32),
            ("float", 8) => Some(Number::F64),
            ("float", 16) if order == ByteOrder::Little => Some(Number::float(16, FloatBits::X87)),
            ("float", 16) => Some(Number::float(16, FloatBits::QUAD)),
            _ => None,
        };
        let number = number.map(|number| number.in_order(order));
        let (path, offset, element) = (path_of(element), element.offset, element.clone());
        let mut entry = Entry { element, path, rows, width, size, number, offset, lost: false };
        entry.lost = !entry.has_valid_type();
        Ok(entry)
    }

    pub fn tag(&self) -> &str {
        &self.element.tag
    }

    pub fn name(&self) -> &str {
        self.element.text("name")
    }

    pub fn mesh(&self) -> &str {
        self.element.text("mesh")
    }

    pub fn is_parameter(&self) -> bool {
        matches!(self.tag(), "PARAMETER" | "PARAMETERS")
    }

    pub fn is_text(&self) -> bool {
        matches!(self.tag(), "CONFIG" | "VERSION") && self.size == 1
    }

    pub fn range(&self) -> ByteRange {
        ByteRange::at(self.offset, volume(&[self.rows, self.width, self.size]))
    }

    pub fn element_type(&self) -> ElementType {
        self.number.map_or_else(|| ElementType::opaque(self.size), Into::into)
    }

    pub fn has_valid_type(&self) -> bool {
        let is_opaque = self.element.text("datatype") == "unknown" && self.size > 0;
        (self.number.is_some() || is_opaque) && (self.width > 0 || self.rows == 0)
    }

    /// A finding about this array's element; `fault` follows the array's path.
    pub fn finding(&self, code: &'static crate::Code, at: ByteRange, fault: &str) -> Finding {
        Finding::new(code, at, format!("{} {fault}", self.path)).hitting([&self.path])
    }

    /// What is wrong with the element by itself.
    pub fn faults(&self) -> Vec<Finding> {
        let (element, mut faults) = (&self.element, Vec::new());
        if !self.has_valid_type() {
            let (kind, width, size) = (element.text("datatype"), self.width, self.size);
            let fault = format!(
                "has datatype \"{kind}\", datasize {size} and vectorsize {width}; expected int \
                 or uint of 1, 2, 4 or 8 bytes or float of 4, 8 or 16, and at least 1 value a row"
            );
            faults.push(self.finding(&DATATYPE, element.range, &fault).losing("this array"));
        } else if self.number.is_none() {
            let fault = "has datatype \"unknown\", so its values are opaque bytes";
            let finding = self.finding(&DATATYPE, element.range, fault);
            faults.push(
                finding
                    .severity(Severity::Warning)
                    .remedy(Remedy::Advice("only the code that wrote it can check it")),
            );
        } else if self.is_parameter() && !self.lost && (self.rows, self.width) != (1, 1) {
            let values = text::counted(self.rows.saturating_mul(self.width), "value");
            let fault = format!("has {values}, but a parameter has one");
            faults.push(self.finding(&PARAMETER, element.range, &fault));
        }
        let texts =
            element.attributes.iter().flat_map(|a| [(&a.key, a.range), (&a.value, a.range)]);
        let mut texts = texts.chain([(&element.tag, element.range)]);
        if let Some((long, at)) = texts.find(|(text, _)| text.len() >= LIBVLSV_BUFFER) {
            let len = text::count(long.len());
            let fault = format!("has a name or value of {len} bytes; libvlsv has room for 1,023");
            faults.push(self.finding(&FOOTER_TOO_LONG, at, &fault));
        }
        if let Some(attribute) = element.attributes.iter().find(|attribute| !attribute.is_xml) {
            let fault = format!("has an attribute `{}` that is not valid XML", attribute.key);
            faults.push(self.finding(&FOOTER_NOT_XML, attribute.range, &fault));
        }
        faults
    }
}

/// `/TAG/mesh/name`, without the parts that are absent or empty.
pub fn path_of(element: &Element) -> String {
    let parts = [&element.tag, element.text("mesh"), element.text("name")];
    parts.into_iter().filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect()
}
