// Reads src/hosts/bridge/api.ts with the type checker, and gives what crosses the bridge in the terms of schema.ts.
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { API, ModifierFlags, SymbolFlags, TypeFlags } from 'typescript/sync';
import { eventName, pascal, singular, snake } from './names.mjs';

const SOURCE = 'src/hosts/bridge/api.ts';

/** Names that the clients' own code has, or that say too little. */
const TAKEN = [
  'Agent',
  'Session',
  'Bridge',
  'Error',
  'Event',
  'Stream',
  'Option',
  'Options',
  'Result',
  'Config',
  'Any',
];

class CannotCross extends Error {}

/** The tables of api.ts. They are plain values, so nothing that the file imports has to run. */
function tablesIn(text) {
  const tables = text.match(/^export const (?!ADAPTED)[A-Z_]+\b.*?[\]}];$/gms).join('\n');
  const [{ text: code }] = buildSync({ stdin: { contents: tables, loader: 'ts' }, write: false }).outputFiles;
  return import(`data:text/javascript,${encodeURIComponent(code)}`);
}

export async function reflect(root) {
  const api = new API({ cwd: root });
  try {
    const config = join(root, 'tsconfig.json');
    const { checker, program } = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    const path = join(root, SOURCE);
    const exported = checker.getMemberInModuleExports(checker.getSymbolOfSourceFile(path), 'Api');
    const tables = await tablesIn(program.getSourceFile(path).text);
    return new Reflection(checker, checker.getDeclaredTypeOfSymbol(exported), tables).surface();
  } finally {
    api.close();
  }
}

class Reflection {
  objects = {};
  docs = {};
  /** Shapes by type id, so that a type has one name however it is reached. */
  known = new Map();
  omissionsSeen = new Set();

  constructor(checker, api, tables) {
    Object.assign(this, { checker, tables });
    this.part = (...path) => path.reduce((type, name) => this.typeOf(type.getProperty(name)), api);
    this.makers = new Map(
      this.part('makers')
        .getProperties()
        .map((maker) => [maker.name, maker]),
    );
  }

  surface() {
    const operations = {};
    const problems = [];
    for (const receiver of ['bridge', 'agent', 'session']) {
      const own = receiver === 'bridge' ? [] : this.membersOf(this.part(receiver));
      const adapted = this.membersOf(this.part('adapted', receiver));
      for (const member of [...new Set([...own, ...adapted].map(({ name }) => name))].sort()) {
        const [original, adapter] = [own, adapted].map((list) => list.find(({ name }) => name === member));
        const path = `${pascal(receiver)}.${member}`;
        const name =
          this.tables.OPERATION_NAMES[path] ?? snake(receiver === 'bridge' ? member : `${receiver}_${member}`);
        try {
          const operation = this.unlessOmitted(path, () => this.operation(receiver, adapter, original, path));
          if (operation && operations[name]) throw new Error(`Two operations are named ${name}.`);
          if (operation) operations[name] = operation;
        } catch (error) {
          if (!(error instanceof CannotCross)) throw error;
          problems.push(`${path} cannot cross the bridge: ${error.message}`);
        }
      }
    }
    const events = this.events();
    for (const path of Object.keys(this.tables.OMITTED))
      if (!this.omissionsSeen.has(path)) problems.push(`${path} is in OMITTED, but it can cross or is gone.`);
    if (problems.length > 0)
      throw new Error(`${problems.join('\n')}\nAdapt it, or omit it with a reason, in ${SOURCE}.`);
    const errorCodes = this.part('errorCodes')
      .getTypes()
      .flatMap((type) => (type.isStringLiteralType() ? type.value : []))
      .sort();
    const metadata = this.shape(this.part('eventMetadata'), { title: 'EventMetadata', isInput: false });
    const { objects, docs } = this;
    return { operations, objects, docs, events, metadata, errorCodes };
  }

  /** The payload of each type of event. */
  events() {
    const symbols = this.membersOf(this.part('events')).sort((a, b) => (a.name < b.name ? -1 : 1));
    return Object.fromEntries(
      symbols.map((symbol) => {
        const { name } = symbol;
        const place = { path: `The event ${name}`, name, title: eventName(name), parent: 'Event', isInput: false };
        return [name, { shape: this.shape(this.typeOf(symbol), place), doc: this.docOf(symbol) }];
      }),
    );
  }

  /** What is omitted is tried all the same, to see that it has to be. The attempt leaves no trace. */
  unlessOmitted(path, derive) {
    if (!this.tables.OMITTED[path]) return derive();
    const before = { objects: { ...this.objects }, docs: { ...this.docs }, known: new Map(this.known) };
    try {
      derive();
    } catch (error) {
      if (!(error instanceof CannotCross)) throw error;
      this.omissionsSeen.add(path);
    }
    Object.assign(this, before);
    return undefined;
  }

  typeOf = (symbol) => this.checker.getTypeOfSymbol(symbol);
  docOf = (symbol) => symbol?.getDocumentationComment(this.checker) || undefined;

  membersOf(type) {
    const isHidden = ({ name, valueDeclaration }) =>
      /^(__[#@]|#)/.test(name) ||
      valueDeclaration?.resolve().modifierFlags & (ModifierFlags.Private | ModifierFlags.Protected);
    return type.getProperties().filter((symbol) => !isHidden(symbol));
  }

  operation(receiver, adapter, original, path) {
    const symbol = adapter ?? original;
    const { name: member } = symbol;
    const type = this.typeOf(symbol);
    const head = { receiver, member, doc: this.docOf(adapter) ?? this.docOf(original) };
    const place = { path, name: member, title: `${pascal(member)}Result`, parent: pascal(receiver), isInput: false };
    const signatures = type.getCallSignatures();
    if (signatures.length === 0) {
      const title = pascal(`${receiver}_${member}`);
      return { ...head, isProperty: true, params: [], result: this.shape(type, { ...place, title }) };
    }
    if (signatures.length > 1) throw new CannotCross('it has overloads.');
    const params = this.parameters(
      signatures[0],
      { ...place, isInput: true },
      adapter && receiver !== 'bridge' ? 1 : 0,
    );
    const returned = this.checker.getAwaitedType(signatures[0].getReturnType());
    const streams = /^Async(Generator|Iterable)/.test(returned.getSymbol()?.name) || undefined;
    const result = this.shape(streams ? this.checker.getTypeArguments(returned)[0] : returned, place);
    return { ...head, params, result, streams };
  }

  parameters(signature, place, skipped = 0) {
    if (signature.hasRestParameter) throw new CannotCross(`${place.path} has a rest parameter.`);
    return signature
      .getParameters()
      .slice(skipped)
      .map((symbol) => {
        // A parameter that is destructured has no name of its own.
        const key = symbol.name.replace(/^__\d+$/, place.isInput ? 'options' : 'input').replace(/^_/, '');
        const optional = this.checker.isOptionalParameter(symbol.valueDeclaration.resolve());
        const title = pascal(`${place.name}_${key}`);
        return this.field(symbol, key, optional, { ...place, path: `${place.path}(${key})`, name: key, title });
      });
  }

  field(symbol, key, isOptional, place) {
    const type = this.typeOf(symbol);
    const optional = isOptional || variantsOf(type).some(({ flags }) => flags & TypeFlags.Undefined) || undefined;
    const name = snake(key);
    const shape = this.shape(type, { ...place, isField: true });
    if (shape.kind === 'enum') shape.title ??= writtenName(symbol);
    return { name, key: name === key ? undefined : key, shape, optional, doc: this.docOf(symbol) };
  }

  /** `place` says where the type stands: its `path` for errors, a `title` for it if it has no name, and its direction. */
  shape(type, { isField, ...place }) {
    const { checker } = this;
    const { flags } = type;
    if (flags & (TypeFlags.Any | TypeFlags.Unknown | TypeFlags.NonPrimitive)) return { kind: 'any' };
    if (flags & (TypeFlags.Void | TypeFlags.Undefined | TypeFlags.Never)) return { kind: 'void' };
    if (flags & TypeFlags.Null) return { kind: 'null' };
    if (flags & TypeFlags.BooleanLike) return { kind: 'boolean' };
    if (nameOf(type) === 'Integer') return { kind: 'integer' };
    if (flags & TypeFlags.NumberLike) return { kind: 'number' };
    if (type.isStringLiteralType()) return { kind: 'enum', values: [type.value] };
    if (flags & TypeFlags.StringLike) return { kind: 'string' };
    if (type.isTypeParameter()) {
      const constraint = checker.getBaseConstraintOfType(type);
      return constraint ? this.shape(constraint, place) : { kind: 'any' };
    }
    if (this.tables.VERBATIM.includes(nameOf(type))) return { kind: 'map', of: { kind: 'any' } };
    if (type.isUnionType()) return this.union(type, place, isField);

    const name = nameOf(type);
    const typeArguments = () => checker.getTypeArguments(type);
    const inner = { ...place, title: singular(place.title) };
    if (name === 'AbortSignal') return { kind: 'signal' };
    if (name === 'Agent' || name === 'Session') return this.handle(name, place);
    if (this.makers.has(name) && place.isInput) return this.made(name, place);
    if (checker.isTupleType(type)) return { kind: 'array', of: { kind: 'any' } };
    if (checker.isArrayType(type)) return { kind: 'array', of: this.shape(typeArguments()[0], inner) };
    if (/^(Readonly)?Map$/.test(name) && !place.isInput)
      return { kind: 'map', of: this.shape(typeArguments()[1], inner) };
    if (type.getCallSignatures().length > 0) return this.callback(type.getCallSignatures()[0], place);
    const isInstance =
      type.getSymbol()?.flags & SymbolFlags.Class || /^(Async|Promise$|RegExp$|Buffer$|Date$)/.test(name);
    if (isInstance || this.tables.IN_PROCESS.includes(name) || !(flags & (TypeFlags.Object | TypeFlags.Intersection)))
      throw new CannotCross(`${place.path} is the in-process ${checker.typeToString(type)}.`);
    if (isEvent(type)) return { kind: 'event' };
    const values = type.getStringIndexType();
    if (values) return { kind: 'map', of: this.shape(values, inner) };
    return this.object(type, name, place);
  }

  handle(name, { path, isInput }) {
    if (isInput || /[(.].*[(.]/.test(path)) throw new CannotCross(`${path} is a live ${name}.`);
    return { kind: 'handle', of: name.toLowerCase() };
  }

  made(name, place) {
    const [choice] = this.typeOf(this.makers.get(name)).getCallSignatures()[0].getParameters();
    return { kind: 'made', name, of: this.shape(this.typeOf(choice), place) };
  }

  callback(signature, place) {
    if (!place.isInput) throw new CannotCross(`${place.path} is a function of the runtime's.`);
    const returned = signature.getReturnType();
    const settled = this.checker.getAwaitedType(returned);
    const awaited = !(returned.flags & TypeFlags.Void);
    if (awaited && settled.id === returned.id && !(returned.flags & (TypeFlags.Any | TypeFlags.Unknown)))
      throw new CannotCross(`${place.path} must answer at once.`);
    const method = this.tables.CALLBACK_METHODS[place.path] ?? snake(place.name);
    const params = this.parameters(signature, { ...place, name: method, isInput: false });
    const result = this.shape(settled, { ...place, title: `${pascal(method)}Result` });
    return { kind: 'function', method, params, result, awaited };
  }

  union(type, place, isField) {
    const isNothing = ({ flags }) => flags & (TypeFlags.Undefined | TypeFlags.Void);
    // A client's function gives one answer, where Node's may also stream it.
    const isStreamed = (each) => place.isInput && nameOf(each) === 'AsyncIterable';
    const present = type.getTypes().filter((each) => !isNothing(each) && !isStreamed(each));
    const alias = nameOf(type) ?? nameOf(type.getNonNullableType());
    const title = alias ?? place.title;
    if (present.every(isEvent)) return { kind: 'event' };
    const literals = present.filter((each) => each.isStringLiteralType());
    const others = present.filter((each) => !literals.includes(each));
    const isAlone = others.filter(({ flags }) => flags & (TypeFlags.Object | TypeFlags.Intersection)).length === 1;
    const shapes = others.map((each) =>
      this.shape(each, { ...place, title: isAlone ? title : `${title}${tagOf(this, each)}` }),
    );
    if (literals.length > 0 && !shapes.some(({ kind }) => kind === 'string'))
      shapes.unshift({ kind: 'enum', values: literals.map(({ value }) => value).sort(), title: alias });
    if (!isField && type.getTypes().some(isNothing)) shapes.push({ kind: 'null' });
    const of = [...new Map(shapes.map((shape) => [JSON.stringify(shape), shape])).values()];
    return of.length === 1 ? of[0] : { kind: 'union', of, title };
  }

  object(type, ownName, place) {
    const id = `${type.id} ${place.isInput}`;
    if (this.known.has(id)) return { kind: 'object', name: this.known.get(id) };
    const name = this.known.get(`${type.id} ${!place.isInput}`) ?? this.freeName(ownName ?? place.title, place);
    this.known.set(id, name);
    this.objects[name] ??= [];
    this.docs[name] = ownName && this.docOf(type.getAliasSymbol() ?? type.getSymbol());
    try {
      const fields = this.membersOf(type).flatMap((symbol) => {
        const path = `${name}.${symbol.name}`;
        // An omission covers the types that inherit the field.
        const declared = `${symbol.getParent()?.name}.${symbol.name}`;
        const inner = { path, name: symbol.name, title: pascal(symbol.name), parent: name, isInput: place.isInput };
        if (!/[a-z][A-Z]/.test(inner.title)) inner.title = name.replace(/Options$|Result$/, '') + inner.title;
        const derive = () => this.field(symbol, symbol.name, Boolean(symbol.flags & SymbolFlags.Optional), inner);
        const field = this.unlessOmitted(this.tables.OMITTED[declared] ? declared : path, derive);
        return field && field.shape.kind !== 'void' ? field : [];
      });
      this.objects[name] = fields;
    } catch (error) {
      this.known.delete(id);
      throw error;
    }
    return { kind: 'object', name };
  }

  freeName(wanted, { parent }) {
    const isFree = (name) => !this.objects[name] && !TAKEN.includes(name);
    return [wanted, parent + wanted, ...Array.from({ length: 20 }, (_, n) => wanted + (n + 2))].find(isFree);
  }
}

const variantsOf = (type) => (type.isUnionType() ? type.getTypes() : [type]);

const isEvent = (type) => ['version', 'type', 'payload'].every((name) => type.getProperty(name));

/** A generic alias, such as `Partial`, names nothing. */
function nameOf(type) {
  const alias = type.getAliasTypeArguments().length === 0 ? type.getAliasSymbol() : undefined;
  const name = (alias ?? type.getSymbol())?.name;
  return /^(__|(Readonly)?Array$)/.test(name) ? undefined : name;
}

/** The checker forgets an alias such as `(typeof MODES)[number]`, but the declaration that uses it has its name. */
function writtenName(symbol) {
  const written = (symbol.valueDeclaration ?? symbol.declarations?.[0])?.resolve().type;
  return written?.typeArguments ? undefined : written?.typeName?.text;
}

/** What sets an object apart in a union: the value of its first literal field. */
function tagOf({ typeOf }, type) {
  if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection))) return '';
  const tag = type
    .getProperties()
    .map(typeOf)
    .find((each) => each.isStringLiteralType());
  return pascal(tag?.value ?? 'variant');
}
