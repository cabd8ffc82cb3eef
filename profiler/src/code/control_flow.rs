//! A function's loops, and its parts: sets of instructions that all run equally often.

use super::operations::{Flow, Operation};
use petgraph::Direction::Incoming;
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graph::{DiGraph, NodeIndex};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// A natural loop, or the whole function. It holds the numbers of basic blocks.
struct Nest {
    header: usize,
    /// Those that jump back, or that return.
    latches: Vec<usize>,
    body: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartKind {
    /// What every call runs.
    Function,
    /// What every iteration runs. A guarded loop is not reached in every iteration of the loop around it.
    Loop { is_guarded: bool },
    /// A basic block that may be jumped over.
    Branch,
}

pub struct Part<'a> {
    pub kind: PartKind,
    pub operations: Vec<&'a Operation>,
    /// The part of kind `Loop` or `Function` that it lies in. It comes earlier.
    pub outer: Option<usize>,
    /// For those two kinds: all that lies in it, and the last instruction of an iteration.
    pub body: Vec<&'a Operation>,
    pub last: Option<&'a Operation>,
    /// Its blocks that may leave the loop.
    pub exits: Vec<&'a [Operation]>,
}

struct Graph<'a> {
    operations: &'a [Operation],
    blocks: Vec<Range<usize>>,
    edges: DiGraph<(), ()>,
    dominators: Dominators<NodeIndex>,
}

fn basic_blocks(operations: &[Operation]) -> Vec<Range<usize>> {
    let mut starts = BTreeSet::from([0, operations.len()]);
    for (number, operation) in
        operations.iter().enumerate().filter(|(_, it)| !matches!(it.flow, Flow::Next | Flow::Call))
    {
        starts.insert(number + 1);
        if let Flow::Branch(target) | Flow::Jump(target) = operation.flow {
            starts.extend(operations.binary_search_by_key(&target, |it| it.addresses.start));
        }
    }
    starts.iter().zip(starts.iter().skip(1)).map(|(&start, &end)| start..end).collect()
}

fn edges(operations: &[Operation], blocks: &[Range<usize>]) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes = Vec::from_iter(blocks.iter().map(|_| graph.add_node(())));
    let flow = |block: usize| operations[blocks[block].end - 1].flow;
    let at = |address| blocks.binary_search_by_key(&address, |it| operations[it.start].addresses.start).ok();
    for block in 0..blocks.len() {
        let next = Some(block + 1).filter(|&next| next < blocks.len());
        let targets = match flow(block) {
            Flow::Next | Flow::Call => [next, None],
            Flow::Branch(target) => [next, at(target)],
            Flow::Jump(target) => [at(target), None],
            Flow::Indirect | Flow::Return => [None; 2],
        };
        targets.into_iter().flatten().for_each(|target| _ = graph.add_edge(nodes[block], nodes[target], ()));
    }
    // The cases of a `switch` are those blocks after it that nothing else leads to.
    let mut switch = None;
    for (block, &node) in nodes.iter().enumerate() {
        if let Some(switch) = switch.filter(|_| graph.neighbors_directed(node, Incoming).next().is_none()) {
            graph.add_edge(switch, node, ());
        }
        switch = (flow(block) == Flow::Indirect).then_some(node).or(switch);
    }
    graph
}

impl<'a> Graph<'a> {
    /// The block, and all that every way to it passes. None, if it cannot be reached.
    fn dominators_of(&self, block: usize) -> impl Iterator<Item = usize> {
        self.dominators.dominators(NodeIndex::new(block)).into_iter().flatten().map(NodeIndex::index)
    }

    fn is_reachable(&self, block: usize) -> bool {
        self.dominators_of(block).next().is_some()
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.edges.neighbors(NodeIndex::new(block)).map(NodeIndex::index)
    }

    fn code(&self, block: usize) -> &'a [Operation] {
        &self.operations[self.blocks[block].clone()]
    }

    fn natural_loop(&self, header: usize, latches: Vec<usize>) -> Nest {
        let mut body = BTreeSet::from([header]);
        let mut open = latches.clone();
        while let Some(block) = open.pop() {
            if self.is_reachable(block) && body.insert(block) {
                open.extend(self.edges.neighbors_directed(NodeIndex::new(block), Incoming).map(NodeIndex::index));
            }
        }
        Nest { header, latches, body }
    }

    /// The whole function first, and each loop after those around it.
    fn nests(&self) -> Vec<Nest> {
        let body = BTreeSet::from_iter((0..self.blocks.len()).filter(|&block| self.is_reachable(block)));
        let mut latches = BTreeMap::<usize, Vec<usize>>::new();
        for &block in &body {
            let headers = self.successors(block).filter(|&next| self.dominators_of(block).any(|it| it == next));
            headers.for_each(|header| latches.entry(header).or_default().push(block));
        }
        let returns = body.iter().copied().filter(|&block| self.successors(block).next().is_none()).collect();
        let loops = latches.into_iter().map(|(header, latches)| self.natural_loop(header, latches));
        let mut nests = Vec::from_iter([Nest { header: 0, latches: returns, body }].into_iter().chain(loops));
        nests.sort_by_key(|nest| std::cmp::Reverse(nest.body.len()));
        nests
    }

    /// The blocks that each pass through a nest runs.
    fn always_run(&self, nest: &Nest) -> BTreeSet<usize> {
        let each = nest.latches.iter().map(|&latch| BTreeSet::from_iter(self.dominators_of(latch)));
        &each.reduce(|a, b| &a & &b).unwrap_or_default() & &nest.body
    }
}

/// `operations` are those of one function, in order. The branches come last.
pub fn parts(operations: &[Operation]) -> Vec<Part<'_>> {
    if operations.is_empty() {
        return Vec::new();
    }
    let blocks = basic_blocks(operations);
    let edges = edges(operations, &blocks);
    let graph = Graph { operations, dominators: simple_fast(&edges, NodeIndex::new(0)), blocks, edges };
    let nests = graph.nests();
    let always_run = Vec::from_iter(nests.iter().map(|nest| graph.always_run(nest)));
    let mut innermost = BTreeMap::new();
    let mut parts = Vec::new();
    for (number, nest) in nests.iter().enumerate() {
        let outer: Option<usize> = innermost.get(&nest.header).copied();
        innermost.extend(nest.body.iter().map(|&block| (block, number)));
        let leaves = |block: &&usize| graph.successors(**block).any(|next| !nest.body.contains(&next));
        parts.push(Part {
            kind: outer
                .map_or(PartKind::Function, |it| PartKind::Loop { is_guarded: !always_run[it].contains(&nest.header) }),
            operations: Vec::new(),
            outer,
            body: nest.body.iter().flat_map(|&block| graph.code(block)).collect(),
            last: nest.latches.last().and_then(|&latch| graph.code(latch).last()),
            exits: always_run[number].iter().filter(leaves).map(|&block| graph.code(block)).collect(),
        });
    }
    for (block, nest) in innermost {
        let operations = Vec::from_iter(graph.code(block));
        match always_run[nest].contains(&block) {
            true => parts[nest].operations.extend(operations),
            false => parts.push(Part {
                kind: PartKind::Branch,
                operations,
                outer: Some(nest),
                body: Vec::new(),
                last: None,
                exits: Vec::new(),
            }),
        }
    }
    parts
}
