use std::sync::{Arc, LazyLock};

use crate::{ArrayId, ByteRange, Value};

/// What a stretch of bytes is for; it decides the colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A collection of other nodes, with no bytes of its own.
    Group,
    /// Metadata that describes: headers, attributes, text.
    Header,
    /// Metadata that locates: offset tables, trees, heaps, a footer.
    Index,
    /// Array elements.
    Data,
    /// Bytes that the format sets aside but does not use.
    Padding,
    /// Bytes that no structure claims.
    Gap,
}

/// The array, and perhaps the block, that a node stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataRef {
    /// The array.
    pub array: ArrayId,
    /// The position of the block, if the node is one block only.
    pub block: Option<usize>,
}

type Deferred = LazyLock<NodeList, Box<dyn FnOnce() -> NodeList + Send>>;

/// A named structure or field. Its children are made on demand, which may read the file.
#[derive(Clone)]
pub struct Node {
    /// Its name, as the format's specification or writer has it.
    pub name: String,
    /// What its bytes are for.
    pub kind: Kind,
    /// Its bytes, if it is one run of them. Children may lie elsewhere.
    pub range: Option<ByteRange>,
    /// Its decoded value, if it is a field.
    pub value: Option<Value>,
    /// A few words on what it is or holds.
    pub note: Option<String>,
    /// The data that it stands for.
    pub data: Option<DataRef>,
    /// Its content as a table, where that reads better than its children do.
    pub table: Option<Table>,
    children: Option<Arc<Deferred>>,
}

impl Node {
    /// A node with no bytes of its own.
    pub fn group(name: impl Into<String>) -> Self {
        let (name, kind) = (name.into(), Kind::Group);
        Node {
            name,
            kind,
            range: None,
            value: None,
            note: None,
            data: None,
            table: None,
            children: None,
        }
    }

    /// A structure that occupies a range.
    pub fn new(name: impl Into<String>, kind: Kind, range: ByteRange) -> Self {
        Node { kind, range: Some(range), ..Node::group(name) }
    }

    /// Gives it a decoded value.
    pub fn value(self, value: impl Into<Value>) -> Self {
        Node { value: Some(value.into()), ..self }
    }

    /// Says in a few words what it is or holds.
    pub fn note(self, note: impl Into<String>) -> Self {
        Node { note: Some(note.into()), ..self }
    }

    /// Gives it a table.
    pub fn table(self, table: Table) -> Self {
        Node { table: Some(table), ..self }
    }

    /// Gives it children.
    pub fn with(self, children: impl Into<NodeList>) -> Self {
        match children.into() {
            children if children.is_empty() => self,
            children => self.with_deferred(move || children),
        }
    }

    /// Gives it children that are worked out when first asked for, and then kept.
    pub fn with_deferred<L: Into<NodeList>>(
        self,
        make: impl FnOnce() -> L + Send + 'static,
    ) -> Self {
        Node { children: Some(Arc::new(Deferred::new(Box::new(|| make().into())))), ..self }
    }

    /// Whether it may have children. This never reads the file.
    pub fn is_branch(&self) -> bool {
        self.children.is_some()
    }

    /// Its children.
    pub fn children(&self) -> NodeList {
        self.children.as_deref().map_or_else(|| Vec::new().into(), |list| NodeList::clone(list))
    }

    /// The nodes along a path of child positions, this one excluded; it stops at a wrong step.
    pub fn descend(&self, path: &[usize]) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::new();
        for &position in path {
            match nodes.last().unwrap_or(self).children().get(position) {
                Some(child) => nodes.push(child),
                None => break,
            }
        }
        nodes
    }
}

type Finder = Arc<dyn Fn(u64) -> Option<usize> + Send + Sync>;

/// The children of a node. A long list makes each when it is asked for.
#[derive(Clone)]
pub struct NodeList {
    len: usize,
    make: Arc<dyn Fn(usize) -> Node + Send + Sync>,
    find: Option<Finder>,
}

impl NodeList {
    /// `len` nodes, each made from its position.
    pub fn generated(len: usize, make: impl Fn(usize) -> Node + Send + Sync + 'static) -> Self {
        NodeList { len, make: Arc::new(make), find: None }
    }

    /// Supplies a quicker way than trying each node to find the one that holds a byte.
    pub fn found_by(self, find: impl Fn(u64) -> Option<usize> + Send + Sync + 'static) -> Self {
        NodeList { find: Some(Arc::new(find)), ..self }
    }

    /// These nodes, followed by those of `more`.
    pub fn chain(self, more: NodeList) -> Self {
        let (first, second) = (self.clone(), more.clone());
        let make = move |position: usize| match position.checked_sub(first.len) {
            None => (first.make)(position),
            Some(rest) => (second.make)(rest),
        };
        NodeList::generated(self.len + more.len, make).found_by(move |offset| {
            self.holding(offset).or_else(|| Some(self.len + more.holding(offset)?))
        })
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The node at a position.
    pub fn get(&self, position: usize) -> Option<Node> {
        (position < self.len).then(|| (self.make)(position))
    }

    /// All of them, in order.
    pub fn iter(&self) -> impl Iterator<Item = Node> + '_ {
        (0..self.len).map(|position| (self.make)(position))
    }

    /// The position of the first node whose range holds the byte at `offset`.
    pub fn holding(&self, offset: u64) -> Option<usize> {
        match &self.find {
            Some(find) => find(offset).filter(|&position| position < self.len),
            None => self.iter().position(|node| node.range.is_some_and(|r| r.contains(offset))),
        }
    }
}

impl From<Vec<Node>> for NodeList {
    fn from(nodes: Vec<Node>) -> Self {
        NodeList::generated(nodes.len(), move |position| nodes[position].clone())
    }
}

type RowMaker = Arc<dyn Fn(usize) -> (Vec<Value>, Option<ByteRange>) + Send + Sync>;

/// Rows of values under column titles, each row made when it is asked for.
#[derive(Clone)]
pub struct Table {
    /// The column titles.
    pub columns: Vec<String>,
    /// How many rows there are.
    pub rows: usize,
    make: RowMaker,
}

impl Table {
    /// A table whose rows `make` gives: a value per column, and the bytes that the row is about.
    pub fn new(
        columns: &[&str],
        rows: usize,
        make: impl Fn(usize) -> (Vec<Value>, Option<ByteRange>) + Send + Sync + 'static,
    ) -> Self {
        Table {
            columns: columns.iter().map(|&title| title.into()).collect(),
            rows,
            make: Arc::new(make),
        }
    }

    /// The values of a row, and the bytes that it is about.
    pub fn row(&self, position: usize) -> Option<(Vec<Value>, Option<ByteRange>)> {
        (position < self.rows).then(|| (self.make)(position))
    }
}
