// Type-checks and ArkTS-lints every .ets file of a project with OpenHarmony's own fork of
// TypeScript, without the SDK. It does not check ArkUI's structure rules or `$r` names.
// Usage: node main.mjs PROJECT_ROOT
import fs from 'node:fs';
import path from 'node:path';
import ts from 'ohos-typescript';
import { componentFiles, options, sdk } from './options.mjs';
import { findEtsFiles, resolveLocalDependency } from './project.mjs';
import { unhandledThrows } from './throwing.mjs';

// Only a warning upstream, but it leaves every call into that library unchecked.
const UNTYPED_NATIVE_IMPORT = 28014;

/** @param {string[]} files */
function diagnose(files) {
  const host = ts.createIncrementalCompilerHost(options);
  host.resolveModuleNames = (names, importer) =>
    names.map((name) => {
      const local = importer.startsWith(sdk) ? undefined : resolveLocalDependency(name, importer);
      return local ?? ts.resolveModuleName(name, importer, options, host).resolvedModule;
    });

  // The globals are listed one by one: under these options the SDK's index does not pull them in.
  const rootNames = [...files, ...componentFiles, path.join(sdk, 'global.d.ts')];
  const program = ts.createIncrementalProgramForArkTs({ rootNames, options, host });
  const lint = ts.ArkTSLinter_1_1.runArkTSLinter(program, undefined, undefined, 'ArkTS_1_1');
  const checker = program.getProgram().getTypeChecker();
  const own = program.getSourceFiles().filter(({ fileName }) => files.includes(fileName));
  return [
    ...own.flatMap((file) => unhandledThrows(file, checker)),
    ...program.getOptionsDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...program.getSyntacticDiagnostics(),
    ...program.getSemanticDiagnostics(),
    ...lint,
  ].filter(({ file }) => !file?.fileName.includes('/node_modules/'));
}

/** @param {ts.Diagnostic} diagnostic */
const isError = ({ category, code }) => category === ts.DiagnosticCategory.Error || code === UNTYPED_NATIVE_IMPORT;

/** @param {ts.Diagnostic} diagnostic */
function placeOf({ file, start = 0 }) {
  if (!file) return 'project';
  const { line, character } = file.getLineAndCharacterOfPosition(start);
  return `${path.relative('.', file.fileName)}:${line + 1}:${character + 1}`;
}

const root = fs.realpathSync(process.argv[2] ?? '.');
const files = findEtsFiles(root);
if (files.length === 0) {
  console.error(`check-ets: there are no .ets files under ${root}`);
  process.exit(2);
}

const diagnostics = diagnose(files);
for (const diagnostic of diagnostics) {
  const message = ts.flattenDiagnosticMessageText(diagnostic.messageText, '\n  ');
  console.log(`${placeOf(diagnostic)}: ${isError(diagnostic) ? 'error' : 'warning'} ${diagnostic.code}: ${message}`);
}
const errors = diagnostics.filter(isError).length;
console.log(`${files.length} .ets files, ${errors} errors, ${diagnostics.length - errors} warnings`);
process.exitCode = errors > 0 ? 1 : 0;
