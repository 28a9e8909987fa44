// esbuild gives a CommonJS chunk two getters for each export. The command loads two hundred chunks before its first
// request, and most of its calls go from one chunk to another, so these exports are made plainer.
import { readFileSync } from 'node:fs';

const EXPORT_CLAUSE = /\bexport\s*\{([\w$,\s]*)\};?(?=\s*(\/\*[\s\S]*\*\/\s*)?(\/\/.*\s*)?$)/;
const MAY_EXPORT_VARIABLE = /^export ((let|var) |\{[^}]*\};)/m;

/** A library may assign to an export later, and an entry point may pass one of those on. */
const hasConstantExports = ({ entryPoint, inputs }) =>
  !entryPoint &&
  Object.keys(inputs).every((path) => path.startsWith('src/') && !MAY_EXPORT_VARIABLE.test(readFileSync(path, 'utf8')));

/** Replaces the clause that ends one of esbuild's modules. `output` is the module's entry in the metafile. */
export function withPlainExports(code, output) {
  return code.replace(EXPORT_CLAUSE, (_, list) => {
    const isConstant = hasConstantExports(output);
    const members = (list.match(/[\w$]+(\s+as\s+[\w$]+)?/g) ?? []).map((each) => {
      const [local, name = local] = each.split(/\s+as\s+/);
      return isConstant ? `${name}:${local}` : `get ${name}(){return ${local}}`;
    });
    // `import()` looks for the mark, which must not pass for an export.
    return `;module.exports={${output.entryPoint ? '__proto__:{__esModule:true},' : ''}${members}};`;
  });
}
