// Finds what the ArkUI compiler warns of: a call that the SDK declares may throw, with no handler around it.
import ts from 'ohos-typescript';

/** The code of a bad parameter, which the type checker rules out. */
const BAD_PARAMETER = /@throws\s*{[^}]*}\s*401\b/;

/** @type {(call: ts.CallExpression, checker: ts.TypeChecker) => boolean} */
function mayThrow(call, checker) {
  const declaration = checker.getResolvedSignature(call)?.declaration;
  if (!declaration?.getSourceFile().fileName.includes('/node_modules/')) return false;
  // Each version of an API has a comment of its own, and the last is today's.
  const comment = declaration.getFullText().split('/**').at(-1) ?? '';
  return comment.split('\n').some((line) => line.includes('@throws') && !BAD_PARAMETER.test(line));
}

/** @param {ts.Node} call */
function isHandled(call) {
  for (let node = call; node.parent && !ts.isFunctionLike(node); node = node.parent) {
    const { parent } = node;
    if (ts.isTryStatement(parent) && parent.tryBlock === node && parent.catchClause) return true;
    if (ts.isPropertyAccessExpression(parent) && parent.expression === node && parent.name.text === 'catch') return true;
  }
  return false;
}

/** @type {(file: ts.SourceFile, checker: ts.TypeChecker) => ts.Diagnostic[]} */
export function unhandledThrows(file, checker) {
  /** @type {ts.Diagnostic[]} */
  const found = [];
  /** @param {ts.Node} node */
  function visit(node) {
    if (ts.isCallExpression(node) && mayThrow(node, checker) && !isHandled(node)) {
      const messageText = `${node.expression.getText()} may throw; handle that here`;
      found.push({ file, start: node.getStart(), length: node.getWidth(), category: ts.DiagnosticCategory.Error, code: 0, messageText });
    }
    ts.forEachChild(node, visit);
  }
  visit(file);
  return found;
}
