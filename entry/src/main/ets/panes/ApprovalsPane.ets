import { ApprovalRequest } from 'harmony-mcp';
import { Question } from '../model/ApprovalsModel';
import { GAP, app } from './Parts';

/** Two doors may have one name. */
function subjectOf(request: ApprovalRequest): string {
  return request.room ? `${request.room} · ${request.device_name}` : request.device_name;
}

@Component
export struct ApprovalsPane {
  @State view: Question[] = app().approvals.view();

  aboutToAppear(): void {
    app().approvals.observe((view: Question[]) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      ForEach(this.view, (question: Question) => {
        Row({ space: GAP }) {
          Text() {
            Span(`${question.request.caller} `)
            Span($r('app.string.asks'))
            Span(`\n${subjectOf(question.request)} · `).fontWeight(FontWeight.Bold)
            Span(`${question.words.action} ${question.words.values}`).fontWeight(FontWeight.Bold)
          }
          .layoutWeight(1)

          Button($r('app.string.decline')).onClick(() => app().approvals.answer(question.id, false))
          Button($r('app.string.approve')).enabled(question.mayApprove).onClick(() => app().approvals.answer(question.id, true))
        }
        .padding(GAP)
        .border({ width: 2, color: $r('app.color.doubt'), radius: GAP })
        .backgroundColor($r('app.color.card'))
      }, (question: Question) => `${question.id} ${question.mayApprove}`)
    }
  }
}
