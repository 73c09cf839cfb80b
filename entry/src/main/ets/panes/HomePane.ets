import { Card } from '../model/Card';
import { GlanceButton } from '../model/Finder';
import { HomeView } from '../model/HomeModel';
import { SceneButton } from '../model/Views';
import { CardPane } from './CardPane';
import { GAP, Outcome, Pill, Problem, app, phrase } from './Parts';

@Component
export struct HomePane {
  @State view: HomeView = app().home.view();
  @State sceneName: string = '';

  aboutToAppear(): void {
    app().home.observe((view: HomeView) => this.view = view);
    app().home.refresh();
  }

  build() {
    Column({ space: GAP }) {
      Problem({ text: this.view.problem })
      this.finding()
      Flex({ wrap: FlexWrap.Wrap }) {
        ForEach(this.view.scenes, (scene: SceneButton) => {
          Button(scene.label).margin(4).onClick(() => app().home.runScene(scene.name))
        })
      }
      if (this.view.lastScene) {
        Outcome({ outcome: this.view.lastScene?.outcome, word: this.view.lastScene?.word, detail: this.view.lastScene?.sentence })
      }
      if (this.view.cards.length === 0) {
        Text(this.view.whyEmpty)
      }
      ForEach(this.view.rooms, (room: string) => {
        Text(room === '' ? phrase('no_room') : room).fontSize(20).fontWeight(FontWeight.Bold)
        Flex({ wrap: FlexWrap.Wrap }) {
          ForEach(this.view.cards.filter((card: Card) => card.room === room), (card: Card) => {
            CardPane({ card: card })
          })
        }
      })
      if (this.view.hasMore) {
        Button(phrase('more')).onClick(() => app().home.narrow((finder) => finder.showMore()))
      }
      Row({ space: GAP }) {
        TextInput({ placeholder: phrase('scene_name') }).layoutWeight(1).onChange((text: string) => this.sceneName = text)
        Button(phrase('save_scene')).enabled(this.sceneName !== '').onClick(() => app().home.saveScene(this.sceneName))
      }
    }
    .alignItems(HorizontalAlign.Start)
  }

  @Builder
  finding() {
    TextInput({ placeholder: phrase('search'), text: app().home.finder.text }).onChange((text: string) => app().home.search(text))
    Flex({ wrap: FlexWrap.Wrap }) {
      ForEach(this.view.glances, (glance: GlanceButton) => {
        Pill({ label: glance.label, isChosen: glance.isChosen, onTap: () => app().home.narrow((finder) => finder.toggleGlance(glance.name)) })
      })
      ForEach(this.view.places, (place: string) => {
        Pill({ label: place, isChosen: place === this.view.place, onTap: () => app().home.narrow((finder) => finder.togglePlace(place)) })
      })
    }
  }
}
