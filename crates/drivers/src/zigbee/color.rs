//! Between `#rrggbb` and a lamp's colour. A lamp keeps brightness apart, so a colour comes back at its brightest.

use harmony_home::{Rgb, number};
use serde_json::{Value, json};

/// How a lamp is told a colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Space {
    Xy,
    HueSaturation,
}

/// The matrices of the sRGB standard, for linear light.
const TO_XYZ: [[f64; 3]; 3] = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]];
const FROM_XYZ: [[f64; 3]; 3] =
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]];
/// Linear light below this is the noise of x and y at four decimals.
const NOISE: f64 = 0.002;
/// Of 255 in each channel. A lamp keeps hue and saturation in 254 steps, and zigbee2mqtt rounds them again.
const TOLERANCE: u8 = 10;

impl Space {
    /// `None` for black, which is no colour of light.
    pub fn write(self, color: Rgb) -> Option<Value> {
        if color.0 == [0; 3] {
            return None;
        }
        let channels = color.0.map(|channel| f64::from(channel) / 255.0);
        Some(match self {
            Self::Xy => {
                let [x, y, z] = multiply(&TO_XYZ, channels.map(to_linear));
                let share = |part: f64| (part / (x + y + z) * 1e4).round() / 1e4;
                json!({ "x": share(x), "y": share(y) })
            }
            Self::HueSaturation => {
                let (hue, saturation) = hue_and_saturation(channels);
                json!({ "hue": number(hue.round() % 360.0), "saturation": number(saturation.round()) })
            }
        })
    }

    pub fn read(self, color: &Value) -> Option<Rgb> {
        let part = |name: &str, top: f64| color[name].as_f64().filter(|it| (0.0..=top).contains(it));
        let channels = match self {
            Self::Xy => from_xy(part("x", 1.0)?, part("y", 1.0)?)?,
            Self::HueSaturation => from_hue(part("hue", 360.0)?, part("saturation", 100.0)?),
        };
        Some(Rgb(channels.map(|channel| (channel * 255.0).round() as u8)))
    }
}

/// Whether two `#rrggbb` differ by no more than a lamp's rounding: 10 of 255 in each channel.
pub(super) fn is_near(one: &Value, other: &Value) -> bool {
    let rgb = |value: &Value| Rgb::from_hex(value.as_str()?);
    let (Some(one), Some(other)) = (rgb(one), rgb(other)) else { return false };
    one.0.into_iter().zip(other.0).all(|(one, other)| one.abs_diff(other) <= TOLERANCE)
}

fn multiply(matrix: &[[f64; 3]; 3], [a, b, c]: [f64; 3]) -> [f64; 3] {
    matrix.map(|row| row[0] * a + row[1] * b + row[2] * c)
}

fn brightest([red, green, blue]: [f64; 3]) -> f64 {
    red.max(green).max(blue)
}

fn to_linear(channel: f64) -> f64 {
    if channel <= 0.04045 { channel / 12.92 } else { ((channel + 0.055) / 1.055).powf(2.4) }
}

fn from_linear(light: f64) -> f64 {
    match light {
        ..NOISE => 0.0,
        ..0.003_130_8 => light * 12.92,
        _ => 1.055 * light.powf(1.0 / 2.4) - 0.055,
    }
}

/// A colour beyond sRGB is given as one on its edge.
fn from_xy(x: f64, y: f64) -> Option<[f64; 3]> {
    let light = multiply(&FROM_XYZ, [x, y, 1.0 - x - y]);
    let top = brightest(light);
    (y > 0.0 && top > 0.0).then(|| light.map(|light| from_linear(light / top)))
}

/// In degrees, and in percent.
fn hue_and_saturation(channels: [f64; 3]) -> (f64, f64) {
    let [red, green, blue] = channels;
    let top = brightest(channels);
    let spread = top - red.min(green).min(blue);
    let sixths = if spread == 0.0 {
        0.0
    } else if top == red {
        (green - blue) / spread
    } else if top == green {
        (blue - red) / spread + 2.0
    } else {
        (red - green) / spread + 4.0
    };
    (sixths.rem_euclid(6.0) * 60.0, spread / top * 100.0)
}

fn from_hue(hue: f64, saturation: f64) -> [f64; 3] {
    // A channel is full within 60 degrees of its own hue, and least from 120 degrees away.
    [0.0, 120.0, 240.0].map(|own: f64| {
        let distance = ((hue - own + 180.0).rem_euclid(360.0) - 180.0).abs();
        1.0 - saturation / 100.0 * (distance / 60.0 - 1.0).clamp(0.0, 1.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_colour_comes_back_from_either_space() {
        let mut random = fastrand::Rng::with_seed(1);
        for space in [Space::Xy, Space::HueSaturation] {
            let back = |color: Rgb| space.read(&space.write(color).unwrap()).unwrap();
            for exact in [[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 136, 0], [255, 255, 255]] {
                assert_eq!(back(Rgb(exact)).0, exact, "{space:?}");
            }
            for _ in 0..5000 {
                let mut channels = [255, random.u8(..), random.u8(..)];
                random.shuffle(&mut channels);
                let sent = Rgb(channels).to_string();
                let shown = back(Rgb(channels)).to_string();
                assert!(
                    is_near(&sent.as_str().into(), &shown.as_str().into()),
                    "{sent} is {shown} in {space:?}"
                );
            }
        }
    }
}
