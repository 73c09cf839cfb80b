import { CommandWords, ToolResult } from 'harmony-mcp';
import { Verdict } from './Ending';
import { Model } from './Model';
import { Session } from './Session';

const READ_AUDIT: Record<string, number> = { 'limit': 200 };
const MOST_SHOWN = 50;

export interface AuditEntry extends Verdict {
  time: string;
  caller: string;
  tool: string;
  arguments: Record<string, Object>;
  device_id?: string;
  words?: CommandWords;
}

interface Audit extends ToolResult {
  entries?: AuditEntry[];
  warning?: string;
}

export interface ActivityView {
  entries: AuditEntry[];
  problem: string;
}

/** Its arguments, with the device that they turned out to mean. */
function commandOf(entry: AuditEntry): Record<string, Object | undefined> {
  const command: Record<string, Object | undefined> = { 'device_id': entry.device_id };
  for (const name of ['kind', 'action', 'value', 'mode', 'settings']) {
    command[name] = entry.arguments[name];
  }
  return command;
}

/** The latest calls, newest first, without those that only read. */
export class ActivityModel extends Model<ActivityView> {
  private readonly session: Session;
  private entries: AuditEntry[] = [];

  constructor(session: Session) {
    super();
    this.session = session;
  }

  view(): ActivityView {
    return { entries: this.entries, problem: this.problem };
  }

  refresh(): Promise<void> {
    return this.attempt(async () => {
      const audit = await this.session.bridge.handleMCPCall('read_audit', READ_AUDIT) as Audit;
      const entries = (audit.entries ?? []).filter((entry) => entry.outcome !== 'answered').slice(0, MOST_SHOWN);
      const words = await this.session.bridge.describeCommands(entries.map(commandOf), this.session.language);
      entries.forEach((entry, place) => entry.words = words[place]);
      this.entries = entries;
      this.problem = audit.error ?? audit.warning ?? '';
    });
  }
}
