import { ToolResult } from 'harmony-mcp';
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
}

interface Audit extends ToolResult {
  entries?: AuditEntry[];
  warning?: string;
}

export interface ActivityView {
  entries: AuditEntry[];
  problem: string;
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

  async refresh(): Promise<void> {
    const audit = await this.session.bridge.handleMCPCall('read_audit', READ_AUDIT) as Audit;
    this.entries = (audit.entries ?? []).filter((entry) => entry.outcome !== 'answered').slice(0, MOST_SHOWN);
    this.problem = audit.error ?? audit.warning ?? '';
    this.publish();
  }
}
