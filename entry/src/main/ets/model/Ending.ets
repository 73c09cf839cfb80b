import { ToolResult } from 'harmony-mcp';

/** The words for a confirmed command. A scene takes the first that any of its steps has. */
const CONFIRMED = ['in_progress', 'by_gateway', 'confirmed'];

/** The fields of a result, or of its line in the audit, that say how far it can be trusted. */
export interface Verdict {
  outcome?: string;
  code?: string;
  evidence?: string;
  in_progress?: boolean;
  may_still_run?: boolean;
  repeat?: boolean;
  /** What follows a scene's wait. */
  later?: Object;
  details?: Verdict[];
}

/** How a command ended. `outcome` is a word of `wordFor`, or `waiting`. */
export interface Ending {
  outcome: string;
  error: string;
}

/** One of the four outcomes, or a narrower word where the plain one would mislead. `mixed` is a scene that partly ran. */
export function wordFor(verdict: Verdict): string {
  if (verdict.repeat) {
    return 'repeat';
  }
  if (verdict.details && verdict.details.length > 0) {
    const word = wordForAll(verdict.details.map(wordFor));
    if (verdict.later && isDone(word)) {
      return 'in_progress';
    }
    // A line of the audit may hold only those steps of a large scene that went well.
    return verdict.outcome === 'mixed' && isDone(word) ? 'mixed' : word;
  }
  if (verdict.may_still_run) {
    return 'may_still_run';
  }
  if (verdict.in_progress || verdict.later) {
    return 'in_progress';
  }
  if (verdict.evidence === 'gateway') {
    return 'by_gateway';
  }
  return verdict.code === 'superseded' ? 'superseded' : verdict.outcome ?? 'refused';
}

function isDone(word: string): boolean {
  return CONFIRMED.includes(word);
}

function wordForAll(words: string[]): string {
  if (words.includes('may_still_run')) {
    return 'may_still_run';
  }
  const done = words.filter(isDone).length;
  if (done === words.length) {
    return CONFIRMED.find((word) => words.includes(word))!;
  }
  if (done > 0) {
    return 'mixed';
  }
  if (words.includes('unknown')) {
    return 'unknown';
  }
  return words.every((word) => word === words[0]) ? words[0] : 'refused';
}

export function endingOf(result: ToolResult): Ending {
  return { outcome: wordFor(result as Object as Verdict), error: result.error ?? '' };
}
