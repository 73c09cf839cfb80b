import { RoutinesView } from '../model/RoutinesModel';
import { RoutineLine } from '../model/Views';
import { GAP, Outcome, Problem, app, phrase } from './Parts';

@Component
export struct RoutinesPane {
  @State view: RoutinesView = app().routines.view();

  aboutToAppear(): void {
    app().routines.observe((view: RoutinesView) => this.view = view);
    app().routines.refresh();
  }

  build() {
    Column({ space: GAP }) {
      Button($r('app.string.refresh')).onClick(() => app().routines.refresh())
      if (this.view.last) {
        Outcome({ outcome: this.view.last?.outcome, word: this.view.last?.word, detail: this.view.last?.sentence })
      }
      Problem({ text: this.view.problem })
      if (this.view.routines.length === 0) {
        Text(phrase('no_routines'))
      }
      ForEach(this.view.routines, (routine: RoutineLine) => {
        Text(`${routine.name}\n${routine.summary}`.trim())
        Text(routine.facts.join('\n')).fontColor($r('app.color.secondary_text'))
        Problem({ text: routine.trouble })
        Row({ space: GAP }) {
          if (routine.may_pause) {
            Button(phrase(routine.is_paused ? 'resume' : 'pause')).onClick(() => app().routines.pause(routine.routine_id, !routine.is_paused))
          }
          if (routine.may_delete) {
            Button(phrase(this.view.doomed === routine.routine_id ? 'are_you_sure' : 'delete')).onClick(() => app().routines.delete(routine.routine_id))
          }
        }
        Divider()
      })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
