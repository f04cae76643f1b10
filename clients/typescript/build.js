// Builds the package in dist. Node loads the CommonJS in dist/cjs by `import` and by `require`, so a
// program has one copy of each class. Bundlers get ES modules, since their output may lack `require`.
//
// It only translates, one file at a time. "make lint" checks the types.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

import ts from "typescript";

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function translate(transpile, fileName, module) {
  const compilerOptions = { target: ts.ScriptTarget.ES2022, module, stripInternal: true };
  const { outputText, diagnostics } = transpile(readFileSync(fileName, "utf8"), { fileName, compilerOptions, reportDiagnostics: true });
  if (diagnostics.length > 0) throw new Error(`${fileName}: ${ts.flattenDiagnosticMessageText(diagnostics[0].messageText, "\n")}`);
  return outputText;
}

rmSync("dist", { recursive: true, force: true });
write("dist/cjs/package.json", '{ "type": "commonjs" }\n');
for (const file of readdirSync("src", { recursive: true }).filter((name) => name.endsWith(".ts"))) {
  const stem = file.slice(0, -".ts".length);
  write(`dist/${stem}.js`, translate(ts.transpileModule, `src/${file}`, ts.ModuleKind.ES2022));
  write(`dist/cjs/${stem}.js`, translate(ts.transpileModule, `src/${file}`, ts.ModuleKind.CommonJS));
  write(`dist/cjs/${stem}.d.ts`, translate(ts.transpileDeclaration, `src/${file}`, ts.ModuleKind.CommonJS));
}
