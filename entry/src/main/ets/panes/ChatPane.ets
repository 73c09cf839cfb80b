import { ChatView, Deed, Exchange } from '../model/ChatModel';
import { GAP, Outcome, Problem, app } from './Parts';
import { say } from './Words';

@Component
export struct ChatPane {
  @State view: ChatView = app().chat.view();
  @State draft: string = '';

  aboutToAppear(): void {
    app().chat.observe((view: ChatView) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      if (!this.view.isConfigured) {
        Text($r('app.string.no_model'))
      }
      Row({ space: GAP }) {
        TextInput({ placeholder: $r('app.string.request'), text: this.draft })
          .layoutWeight(1)
          .onChange((text: string) => this.draft = text)
          .onSubmit(() => this.send())
        Button($r('app.string.send')).enabled(this.view.doing === 'idle').onClick(() => this.send())
      }
      Row({ space: GAP }) {
        Button(say(this.view.doing)).height(64).layoutWeight(1).onTouch((event: TouchEvent) => this.touch(event.type))
        Button($r('app.string.stop')).enabled(this.view.doing !== 'idle').onClick(() => app().chat.cancel())
        Button($r('app.string.forget')).onClick(() => app().chat.forget())
      }
      if (this.view.lacksMicrophone) {
        Text($r('app.string.no_microphone')).fontColor($r('app.color.doubt'))
      }
      Problem({ text: this.view.problem })
      ForEach(this.view.exchanges.slice().reverse(), (exchange: Exchange) => {
        Text(exchange.request).fontWeight(FontWeight.Bold)
        Text(exchange.response)
        ForEach(exchange.outcomes, (deed: Deed) => {
          Outcome({ outcome: deed.told?.outcome ?? deed.outcome, word: deed.told?.word ?? deed.outcome, detail: `${app().home.deviceName(deed.device_id)} ${deed.told?.sentence ?? ''}` })
        })
        Problem({ text: exchange.notice })
        Divider()
      })
    }
    .alignItems(HorizontalAlign.Start)
  }

  private send(): void {
    if (this.view.doing === 'idle') {
      app().chat.send(this.draft);
      this.draft = '';
    }
  }

  private touch(type: TouchType): void {
    if (type === TouchType.Down) {
      app().chat.press();
    } else if (type === TouchType.Up || type === TouchType.Cancel) {
      app().chat.release();
    }
  }
}
