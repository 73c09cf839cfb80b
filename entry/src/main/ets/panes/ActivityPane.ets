import { ActivityView } from '../model/ActivityModel';
import { GAP, Outcome, Problem, app, phrase } from './Parts';
import { TimelinePane } from './TimelinePane';

@Component
export struct ActivityPane {
  @State view: ActivityView = app().activity.view();

  aboutToAppear(): void {
    app().activity.observe((view: ActivityView) => this.view = view);
    app().activity.refresh();
  }

  build() {
    Column({ space: GAP }) {
      Row({ space: GAP }) {
        Button($r('app.string.refresh')).onClick(() => app().activity.refresh())
        Button(phrase('undo_last')).onClick(() => app().activity.undo())
      }
      if (this.view.undone) {
        Outcome({ outcome: this.view.undone?.outcome, word: this.view.undone?.word, detail: this.view.undone?.sentence })
      }
      Problem({ text: this.view.problem })
      TimelinePane({ timeline: this.view.timeline })
      if (this.view.timeline.next_cursor !== null) {
        Button(phrase('earlier')).onClick(() => app().activity.showEarlier())
      }
    }
    .alignItems(HorizontalAlign.Start)
  }
}
