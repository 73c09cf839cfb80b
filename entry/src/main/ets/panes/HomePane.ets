import { Card } from '../model/Card';
import { HomeView, SceneButton } from '../model/HomeModel';
import { CardPane } from './CardPane';
import { GAP, Outcome, Problem, app } from './Parts';

@Component
export struct HomePane {
  @State view: HomeView = app().home.view();

  aboutToAppear(): void {
    app().home.observe((view: HomeView) => this.view = view);
    app().home.refresh();
  }

  build() {
    Column({ space: GAP }) {
      Problem({ text: this.view.problem })
      Flex({ wrap: FlexWrap.Wrap }) {
        ForEach(this.view.scenes, (scene: SceneButton) => {
          Button(scene.label).margin(4).onClick(() => app().home.runScene(scene.name))
        })
      }
      if (this.view.lastScene) {
        Outcome({ outcome: this.view.lastScene?.outcome, detail: this.view.lastScene?.error })
      }
      if (this.view.cards.length === 0) {
        Text($r('app.string.no_devices'))
      }
      ForEach(this.view.rooms, (room: string) => {
        Text(room === '' ? $r('app.string.no_room') : room).fontSize(20).fontWeight(FontWeight.Bold)
        Flex({ wrap: FlexWrap.Wrap }) {
          ForEach(this.view.cards.filter((card: Card) => card.room === room), (card: Card) => {
            CardPane({ card: card })
          })
        }
      })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
