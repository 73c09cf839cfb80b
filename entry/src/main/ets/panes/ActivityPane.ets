import { ActivityView, AuditEntry } from '../model/ActivityModel';
import { wordFor } from '../model/Ending';
import { GAP, Outcome, Problem, app } from './Parts';

function subjectOf(entry: AuditEntry): string {
  const named = entry.arguments['scene_name'] ?? entry.arguments['room'] ?? entry.tool;
  return entry.device_id ? app().home.deviceName(entry.device_id) : `${named}`;
}

@Component
export struct ActivityPane {
  @State view: ActivityView = app().activity.view();

  aboutToAppear(): void {
    app().activity.observe((view: ActivityView) => this.view = view);
    app().activity.refresh();
  }

  build() {
    Column({ space: GAP }) {
      Button($r('app.string.refresh')).onClick(() => app().activity.refresh())
      Problem({ text: this.view.problem })
      if (this.view.entries.length === 0) {
        Text($r('app.string.no_activity'))
      }
      ForEach(this.view.entries, (entry: AuditEntry) => {
        Text(`${subjectOf(entry)} ${entry.words?.action} ${entry.words?.values}`)
        Outcome({ outcome: wordFor(entry), detail: `${new Date(entry.time).toLocaleString()} · ${entry.caller}` })
        Divider()
      })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
